#include "tensor/codegen/module/jit.h"

#include <llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include "runtime/module/support.h"
#include "tensor/codegen/emit/translate.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::codegen {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) fail("cannot load the compiled code: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

class LoadedObject {
 public:
  explicit LoadedObject(Array store)
      : store_(std::move(store)), session_(checked(orc::SelfExecutorProcessControl::Create())), linker_(session_) {}
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject() {
    if (info_) info_->release();
    llvm::consumeError(session_.endSession());
  }

  const tdsl_module_info* load(std::string_view code) {
    orc::JITDylib& library = session_.createBareJITDylib("module");
    // Another module in this process has the same names.
    const auto is_foreign = [](const orc::SymbolStringPtr& name) { return !(*name).starts_with("tdsl_module"); };
    library.addGenerator(checked(orc::EPCDynamicLibrarySearchGenerator::GetForTargetProcess(session_, is_foreign)));
    orc::SymbolMap given;
    given[session_.intern("tdsl_pool_for")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_for), {}};
    given[session_.intern("tdsl_pool_rest")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_rest), {}};
    given[session_.intern("tdsl_pool_width")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_width), {}};
    given[session_.intern("tdsl_pool_stop")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_stop), {}};
    given[session_.intern(kWeightsSymbol)] = {orc::ExecutorAddr::fromPtr(store_.data()), {}};
    check(library.define(orc::absoluteSymbols(std::move(given))));
    check(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(code)));
    info_ = checked(session_.lookup({&library}, "tdsl_module")).getAddress().toPtr<const tdsl_module_info*>();
    if (auto found = session_.lookup({&library}, "tdsl_module_weights")) {
      const auto* file = found->getAddress().toPtr<const tdsl_weights_file*>();
      if (const int32_t status = file->set(store_.data(), store_.size())) throw Error(file->message(status));
    } else {
      llvm::consumeError(found.takeError());
    }
    return info_;
  }

 private:
  Array store_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  const tdsl_module_info* info_ = nullptr;
};

}  // namespace

std::shared_ptr<const tdsl_module_info> load_object(std::string_view code, const Array& store) {
  const Phase phase("loading");
  const auto loaded = std::make_shared<LoadedObject>(store);
  return {loaded, loaded->load(code)};
}

}  // namespace tdsl::codegen
