#include "tensor/codegen/module/javascript.h"

#include <llvm/Object/Wasm.h>
#include <llvm/Support/JSON.h>

#include "runtime/bitcode.h"
#include "tensor/array/overwrite.h"
#include "tensor/codegen/interface/fields.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/module/link.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

constexpr std::string_view kCommonTypes = R"(export interface Tensor<Elements> {
  /** Dense and row-major. */
  data: Elements;
  shape: readonly number[];
}

/** The elements alone will do if at most one extent is open. */
export type Input<Elements> = Elements | Tensor<Elements>;

export interface Model {
  /** Each throws an `Error` if the call fails. */
  defs: Defs;
  /** The most that a call uses. */
  threads: number;
  /** Ends the workers. Later calls run on one thread. */
  close(): void;
}

/** The files are looked for beside the module unless they are given. */
export function load(options?: {
  wasm?: string | URL | BufferSource;
  weights?: string | URL | BufferSource;
  threads?: number;
}): Promise<Model>;
)";

std::string quoted_name(const std::string& name) {
  return llvm::formatv("{0}", llvm::json::Value(llvm::json::isUTF8(name) ? name : llvm::json::fixUTF8(name)));
}

std::string array_type(DType type) {
  const int bits = 8 * size_of(type);
  if (type == f32 || type == f64) return fmt::format("Float{}Array", bits);
  return fmt::format("{}{}{}Array", bits == 64 ? "Big" : "", name_of(type).starts_with('i') ? "Int" : "Uint", bits);
}

/// The pages of memory that the code's own data and stack take.
uint64_t least_pages(std::string_view wasm) {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createWasmObjectFile({wasm, "module"}));
  const auto* memory =
      llvm::find_if(file->imports(), [](const auto& each) { return each.Kind == llvm::wasm::WASM_EXTERNAL_MEMORY; });
  ensure(memory != file->imports().end(), "a .wasm imports its memory");
  return memory->Memory.Minimum;
}

}  // namespace

std::string javascript_text(const Options& options, const Machine& machine, std::string_view wasm) {
  const tdsl_embedded& shared = *tdsl_embedded_named("javascript");
  return fmt::format(
      "// {}\nconst built = {{\n  stem: \"{}\",\n  wasm: \"{}\",\n  weights: \"{}\",\n  threads: {},\n  pages: {},\n"
      "  mostPages: {},\n  stackBytes: {},\n}};\n\n{}",
      kHeaderMark, module_stem(options), shared_names(machine, word_characters(options.module))[0],
      options.weights_file ? weights_file_name(options.module) : "", machine.has_pool() ? machine.threads : 1,
      least_pages(wasm), kWasmMostBytes / llvm::wasm::WasmPageSize, kWasmStackBytes,
      std::string_view(reinterpret_cast<const char*>(shared.bytes), shared.size));
}

std::string typescript_text(const ir::Module& module) {
  std::string text = fmt::format("// {}\nexport interface Defs {{\n", kHeaderMark);
  for (const ir::Entry& entry : module.entries) {
    std::string inputs;
    std::string outputs;
    for (size_t position = 0; const PackedArgument& argument : packed_arguments(entry)) {
      const bool is_input = position++ < entry.parameters.size();
      const std::string type =
          argument.port ? fmt::format("{}<{}>", is_input ? "Input" : "Tensor", array_type(argument.port->dtype))
                        : "number";
      (is_input ? inputs : outputs) += fmt::format("    {}: {};\n", quoted_name(argument.name()), type);
    }
    text += fmt::format("  /** {} */\n  {}(inputs: {{\n{}  }}): {{\n{}  }};\n", comment_text(signature_of(entry)),
                        quoted_name(entry.name), inputs, outputs);
  }
  return text + "}\n\n" + std::string(kCommonTypes);
}

}  // namespace tdsl::codegen
