#include "frontend/tflite/read.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "frontend/import/files.h"

namespace tdsl::tflite {
namespace {

/// By their numbers.
constexpr std::string_view kOperators =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
    "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
    "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
    "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE "
    "BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM "
    "ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE "
    "TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK "
    "LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL "
    "REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND "
    "HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE "
    "ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU "
    "DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

constexpr std::pair<int, DType> kTypes[] = {{0, f32},     {1, f16},  {2, i32},  {3, u8},   {4, i64},
                                            {6, boolean}, {7, i16},  {9, i8},   {10, f64}, {12, u64},
                                            {15, u32},    {16, u16}, {18, bf16}};
constexpr int kResource = 13;
constexpr size_t kMaxRank = 32;

template <class T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t position, std::string_view what) {
  if (list == nullptr || position < 0 || position >= list->size()) refuse("it has no {} {}", what, position);
  return *list->Get(position);
}

void read_quantization(const file::Quantization& source, Tensor& tensor) {
  if (source.details_kind() != 0) refuse("'{}' is quantised in a way that is not supported", tensor.name);
  tensor.scales = items_of(source.scales());
  // The verifier does not see to it that these are aligned.
  tensor.zeros.resize(source.zeros() == nullptr ? 0 : source.zeros()->size());
  if (!tensor.zeros.empty())
    std::memcpy(tensor.zeros.data(), source.zeros()->Data(), tensor.zeros.size() * sizeof(int64_t));
  if (tensor.zeros.size() <= 1) tensor.zeros.resize(tensor.scales.size(), tensor.zeros.empty() ? 0 : tensor.zeros[0]);
  tensor.axis = source.axis();
  const auto is_bad_scale = [](float scale) { return !(scale >= 0) || std::isinf(scale); };
  const auto is_bad_zero = [](int64_t zero) { return zero < INT16_MIN || zero > UINT16_MAX; };
  if (tensor.zeros.size() != tensor.scales.size() || std::ranges::any_of(tensor.scales, is_bad_scale) ||
      std::ranges::any_of(tensor.zeros, is_bad_zero))
    refuse("the scales or zero points of '{}' are damaged", tensor.name);
}

}  // namespace

File::File(Array bytes) : bytes_(std::move(bytes)) {
  imports::refuse_lfs_pointer({bytes_.data<char>(), static_cast<size_t>(bytes_.size())}, "it");
  // Weights may lie past the most that the tables can reach.
  flatbuffers::Verifier verifier(bytes_.data<uint8_t>(),
                                 std::min<size_t>(bytes_.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (bytes_.size() < 8 || !file::VerifyModelBuffer(verifier)) refuse("it is not a TFLite model, or it is damaged");
  graph_ = &entry(model().graphs(), 0, "graph");
  for (const file::Metadata* item : items_of(model().metadata())) {
    if (flatbuffers::GetString(item->name()) == "COMPRESSION_METADATA") refuse("compressed weights are not supported");
  }
}

File File::with_graph(int position) const {
  File other = *this;
  other.graph_ = &entry(model().graphs(), position, "graph");
  return other;
}

bool File::is_handle(int position) const { return source(position).type() == kResource; }

const file::Tensor& File::source(int position) const { return entry(graph().tensors(), position, "tensor"); }

Tensor File::tensor(int position) const {
  const file::Tensor& stored = source(position);
  Tensor tensor{flatbuffers::GetString(stored.name())};
  if (tensor.name.empty()) tensor.name = fmt::format("tensor_{}", position);
  const auto* type = std::ranges::find(kTypes, stored.type(), &std::pair<int, DType>::first);
  if (type == std::end(kTypes)) refuse("the type of '{}', number {}, is not supported", tensor.name, stored.type());
  if (stored.sparsity() != nullptr) refuse("'{}' is sparse, which is not supported", tensor.name);
  tensor.type = type->second;
  std::ranges::copy(items_of(stored.shape()), std::back_inserter(tensor.shape));
  if (tensor.shape.size() > kMaxRank || std::ranges::any_of(tensor.shape, [](int64_t extent) { return extent < 0; }))
    refuse("the shape of '{}' is damaged", tensor.name);
  if (stored.quantization() != nullptr) read_quantization(*stored.quantization(), tensor);
  return tensor;
}

std::optional<Array> File::contents(int position) const {
  const file::Buffer& buffer = entry(model().buffers(), source(position).buffer(), "buffer");
  std::span<const uint8_t> stored;
  if (buffer.data() != nullptr) stored = {buffer.data()->data(), buffer.data()->size()};
  if (const auto total = static_cast<uint64_t>(bytes_.size()); buffer.offset() > 1) {
    if (buffer.offset() > total || buffer.size() > total - buffer.offset()) refuse("it is cut short");
    stored = {bytes_.data<uint8_t>() + buffer.offset(), buffer.size()};
  }
  const Tensor described = tensor(position);
  double bytes = size_of(described.type);
  for (const int64_t extent : described.shape) bytes *= static_cast<double>(extent);
  if (stored.empty() && bytes > 0) return {};
  if (bytes != static_cast<double>(stored.size())) refuse("the data of '{}' does not fit its shape", described.name);
  Array array(described.type, described.shape);
  std::ranges::transform(stored, array.data<uint8_t>(), [&](uint8_t byte) -> uint8_t {
    return described.type == boolean ? std::min<uint8_t>(byte, 1) : byte;
  });
  return array;
}

std::string File::name_of(const file::Operator& node) const {
  const file::Code& code = entry(model().codes(), node.code(), "operator code");
  const int number = std::max<int>(code.short_number(), code.number());
  int position = 0;
  for (const auto word : std::views::split(kOperators, ' ')) {
    const std::string name(word.begin(), word.end());
    if (position++ != number || name.empty()) continue;
    return name == "CUSTOM" ? "CUSTOM " + flatbuffers::GetString(code.custom()) : name;
  }
  return fmt::format("number {}", number);
}

}  // namespace tdsl::tflite
