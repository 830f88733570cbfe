#include "tensor/codegen/module/jit.h"

#include <llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <algorithm>

#include "runtime/module/support.h"
#include "tensor/codegen/weights.h"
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

std::unique_ptr<llvm::MemoryBuffer> joined(const ObjectFile& object) {
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(total_size(object.pieces));
  if (!buffer) throw std::bad_alloc();
  char* next = buffer->getBufferStart();
  for (const std::string_view piece : object.pieces) next = std::copy(piece.begin(), piece.end(), next);
  return buffer;
}

class LoadedObject {
 public:
  LoadedObject() : session_(checked(orc::SelfExecutorProcessControl::Create())), linker_(session_) {}
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject() {
    if (info_) info_->release();
    llvm::consumeError(session_.endSession());
  }

  const tdsl_module_info* load(const ObjectFile& object) {
    orc::JITDylib& library = session_.createBareJITDylib("module");
    library.addGenerator(checked(orc::EPCDynamicLibrarySearchGenerator::GetForTargetProcess(session_)));
    orc::SymbolMap pool;
    pool[session_.intern("tdsl_pool_for")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_for), {}};
    pool[session_.intern("tdsl_pool_rest")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_rest), {}};
    pool[session_.intern("tdsl_pool_width")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_width), {}};
    pool[session_.intern("tdsl_pool_stop")] = {orc::ExecutorAddr::fromPtr(tdsl_pool_stop), {}};
    check(library.define(orc::absoluteSymbols(std::move(pool))));
    check(linker_.add(library, joined(object)));
    info_ = checked(session_.lookup({&library}, "tdsl_module")).getAddress().toPtr<const tdsl_module_info*>();
    return info_;
  }

 private:
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  const tdsl_module_info* info_ = nullptr;
};

}  // namespace

std::shared_ptr<const tdsl_module_info> load_object(const ObjectFile& object) {
  const Phase phase("loading");
  const auto loaded = std::make_shared<LoadedObject>();
  return {loaded, loaded->load(object)};
}

}  // namespace tdsl::codegen
