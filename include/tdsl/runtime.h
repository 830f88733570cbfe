// The packed calling convention of compiled modules, and a loader and a registry for them (libtdsl_runtime.a).
// A program that links a module and calls `_run` needs none of this. C99 and C++.
#ifndef TDSL_RUNTIME_H
#define TDSL_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Changes whenever anything in this file changes its layout or meaning.
#define TDSL_ABI_VERSION 1

/// What any call may return. Other codes belong to one module, and only its messages explain them.
enum tdsl_status {
  TDSL_OK = 0,
  TDSL_WORKSPACE_TOO_SMALL = 1,
  TDSL_OUTPUT_TOO_SMALL = 2,
  TDSL_WORKSPACE_MISALIGNED = 3,
  TDSL_WORKSPACE_UNAVAILABLE = 4,
  TDSL_NULL_POINTER = 5,
  TDSL_BAD_DIMENSION = 6,
  TDSL_UNSUPPORTED_CPU = 7,
  TDSL_OVERLAP = 8,
  TDSL_NO_WEIGHTS = 9,
  TDSL_WEIGHTS_UNREADABLE = 10,
  TDSL_WEIGHTS_INVALID = 11,
  TDSL_WEIGHTS_MISMATCH = 12,
  TDSL_WEIGHTS_MISALIGNED = 13
};

union tdsl_value {
  int64_t integer;
  double real;
  void* handle;
};

/// Says which member of a `tdsl_value` is set. The handle of a tensor points to a DLPack `DLTensor`.
enum tdsl_tag { TDSL_TAG_INTEGER, TDSL_TAG_REAL, TDSL_TAG_HANDLE, TDSL_TAG_TENSOR };

/// A def takes its parameters and then its outputs: a caller-given dimension as an integer, the rest as dense tensors.
/// An output that data sizes may have any shape of its rank that has room. The call overwrites that shape with the
/// result's, also when it returns TDSL_OUTPUT_TOO_SMALL. One more argument, a vector of `u8`, is the workspace to use.
typedef int32_t (*tdsl_packed_fn)(const union tdsl_value* values, const int32_t* tags, int32_t count);

#define TDSL_INOUT "inout "

struct tdsl_argument_info {
  const char* name;
  /// "f32[M, 3]", or "dim". That of a parameter which the call updates starts with TDSL_INOUT.
  const char* type;
  /// An extent that is not fixed is -1.
  const int64_t* shape;
  int32_t rank;
  int32_t tag;
  /// As in DLPack's `DLDataType`.
  int32_t type_code;
  int32_t type_bits;
};

/// Ends the name of a kernel whose arithmetic is on integers.
#define TDSL_INTEGER_KERNEL " (integer)"

struct tdsl_function_info {
  const char* name;
  /// "main(x: f32[M, 3]) -> (y: f32[M])"
  const char* signature;
  tdsl_packed_fn call;
  /// Takes the parameters and then a handle to `int64_t`s. There it writes the workspace's bytes, every extent of
  /// every output (-1 where data decides), and the operations and the bytes of each kernel.
  tdsl_packed_fn measure;
  /// Explains a status.
  const char* (*message)(int32_t status);
  /// The parameters, then the outputs.
  const struct tdsl_argument_info* arguments;
  /// Only in a module built for profiling: each kernel's name, and a count to which calls add its nanoseconds.
  const char* const* kernel_names;
  int64_t* kernel_nanoseconds;
  int32_t parameter_count;
  int32_t output_count;
  int32_t kernel_count;
};

struct tdsl_module_info {
  int32_t abi_version;
  int32_t function_count;
  const char* name;
  const struct tdsl_function_info* functions;
  /// Ends the pool's threads and frees spare workspaces. It runs by itself at exit and in `dlclose`.
  int32_t (*release)(void);
};

/// A shared library whose weights are in a file has one of these, called `tdsl_module_weights`.
struct tdsl_weights_file {
  /// "<module>.weights"
  const char* name;
  /// The header's `_load_weights`, `_set_weights` and `_message`.
  int32_t (*load)(const char* path);
  int32_t (*set)(const void* bytes, size_t size);
  const char* (*message)(int32_t status);
};

/// Null if the module has no def of that name.
const struct tdsl_function_info* tdsl_find(const struct tdsl_module_info* module, const char* name);

struct tdsl_library;

/// Opens a built `.so`, with the weights file beside it if it has one, and registers its functions. On failure returns
/// null, and writes why into `error`.
struct tdsl_library* tdsl_open(const char* path, char* error, size_t error_size);
/// The same with another weights file, unless `weights` is null. A library may be open with several at once.
struct tdsl_library* tdsl_open_with(const char* path, const char* weights, char* error, size_t error_size);
const struct tdsl_module_info* tdsl_module_of(const struct tdsl_library* library);
/// No call into the library may be running. Null is ignored.
void tdsl_close(struct tdsl_library* library);

// The registry is one for the process, and safe from several threads. A name hides those registered before it.

/// Copies the name but not the function. Returns 0, or -1 when out of memory.
int tdsl_register(const char* name, const struct tdsl_function_info* function);
/// Undoes the last registration of `function`.
void tdsl_unregister(const struct tdsl_function_info* function);
/// Registers every function as "<module>.<def>", or none.
int tdsl_register_module(const struct tdsl_module_info* module);
void tdsl_unregister_module(const struct tdsl_module_info* module);
/// Null if nothing has that name.
const struct tdsl_function_info* tdsl_lookup(const char* name);

#ifdef __cplusplus
}
#endif

#endif
