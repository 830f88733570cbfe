#include "frontend/onnx/element_types.h"

#include "frontend/import/refusal.h"

namespace tdsl::onnx {
namespace {

/// By ONNX's numbers, which go past those in the schema that we are compiled with.
constexpr ElementType kTypes[] = {
    {"undefined"},
    {"float", f32},
    {"uint8", u8},
    {"int8", i8},
    {"uint16", u16},
    {"int16", i16},
    {"int32", i32},
    {"int64", i64},
    {"string", i64},
    {"bool", boolean},
    {"float16", f16},
    {"double", f64},
    {"uint32", u32},
    {"uint64", u64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", bf16},
    {"float8e4m3fn", u8, 8, "e4m3fn"},
    {"float8e4m3fnuz", u8, 8, "e4m3fnuz"},
    {"float8e5m2", u8, 8, "e5m2"},
    {"float8e5m2fnuz", u8, 8, "e5m2fnuz"},
    {"uint4", u8, 4},
    {"int4", i8, 4},
    {"float4e2m1", u8, 4, "e2m1"},
    {"float8e8m0", u8, 8, "e8m0"},
    {"uint2", u8, 2},
    {"int2", i8, 2},
    {"float6e2m3"},
    {"float6e3m2"},
};
constexpr ElementType kUnknown = {"unknown"};

}  // namespace

bool ElementType::is_text() const { return this == &kTypes[kTextType]; }

const ElementType& described_type(int64_t code) {
  return code >= 0 && code < std::ssize(kTypes) ? kTypes[code] : kUnknown;
}

const ElementType* carried_type(int64_t code) {
  return described_type(code).is_carried() ? &described_type(code) : nullptr;
}

DType element_type(int64_t code) {
  const ElementType& type = described_type(code);
  if (!type.holder || type.is_carried()) imports::refuse("the element type {} is not supported", type.name);
  return *type.holder;
}

}  // namespace tdsl::onnx
