// What compiled modules call where there is a system. Each gets a private copy of the parts that it uses.
// No name here may end as an entry point's does, in `_run` say, or some module's own name would be the same.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { kMaxThreads = 256 };

typedef void (*tdsl_task_fn)(void* closure, int64_t index);

/// Runs `task` for each index in 0..count, on at most `thread_limit` threads of which the caller is one. While the
/// pool is busy with another loop, the caller runs them all. Every thread takes the caller's floating-point mode.
void tdsl_pool_for(tdsl_task_fn task, void* closure, int64_t count, int64_t thread_limit);
/// Says that the call whose loops those were is over, so that the threads need not wait for another.
int32_t tdsl_pool_rest(void);
/// The threads that a loop may have; at least 1.
int64_t tdsl_pool_width(void);
/// 0 restores the default: TDSL_NUM_THREADS, or else `tdsl_usable_cpus`.
int32_t tdsl_pool_resize(int64_t threads);
/// Joins the threads, unless a loop is running. A later loop starts them again.
int32_t tdsl_pool_stop(void);

/// The header's `parallel_for`.
struct tdsl_foreign_pool {
  void (*run)(void* context, tdsl_task_fn task, void* closure, int64_t count);
  void* context;
};
/// Runs a loop on the application's own pool, whose threads take the caller's floating-point mode for each task.
void tdsl_foreign_for(const struct tdsl_foreign_pool* pool, tdsl_task_fn task, void* closure, int64_t count);

/// The CPUs that this thread's affinity and its container's quota allow; at least 1.
int32_t tdsl_usable_cpus(void);
/// The tightest quota, in whole CPUs, on the control groups that the file `membership` lists and on their parents,
/// where `root` is their mount point. 0 if there is none.
int64_t tdsl_cpu_quota(const char* membership, const char* root);

/// At least `*bytes` bytes, aligned to 64, or null. Raises `*bytes` to what it gives.
void* tdsl_workspace_acquire(int64_t* bytes);
/// Keeps it for a later call.
int32_t tdsl_workspace_release(void* workspace);
int32_t tdsl_workspace_free_spares(void);

/// Asks for huge pages.
int32_t tdsl_weights_advise(const void* bytes, int64_t size);
/// The whole of a file, or null.
const void* tdsl_weights_map(const char* path, int64_t* size);
int32_t tdsl_weights_unmap(const void* bytes, int64_t size);

/// Starts as `kHeldWeightsBytes` zeros.
struct tdsl_held_weights;
enum { kHeldWeightsBytes = 64 };
/// Later calls get `bytes`. Returns once no call has the old ones, which it unmaps if they came with a `mapped_size`.
int32_t tdsl_weights_replace(struct tdsl_held_weights* held, const void* bytes, int64_t mapped_size);
/// Replaces them with none, unless they are in use.
int32_t tdsl_weights_drop(struct tdsl_held_weights* held);
/// The weights for one call, which gives them back with the ticket; or null.
const void* tdsl_weights_borrow(struct tdsl_held_weights* held, int32_t* ticket);
int32_t tdsl_weights_give_back(struct tdsl_held_weights* held, int32_t ticket);

/// The words of feature bits that a CPU reports.
enum {
  kCpuid1Ecx,
  kCpuid7Ebx,
  kCpuid7Ecx,
  kCpuid7Edx,
  kCpuid71Eax,
  kCpuid71Edx,
  kCpuidExtendedEcx,
  kXcr0,
  kFeatureWords
};
enum { kHwcap, kHwcap2 };

/// A CPU that a module has code for.
struct tdsl_cpu_variant {
  char name[28];
  uint32_t uses_matrix_unit;
  uint32_t required[kFeatureWords];
};
enum { kNoVariantRuns = -1, kNoSuchVariant = -2 };
/// The position of the first that can run here; or where there are several, of the one that TDSL_VARIANT names. The
/// arguments must be the same on each call.
int32_t tdsl_variant_choose(const struct tdsl_cpu_variant* variants, int32_t count);

int64_t tdsl_clock_nanoseconds(void);

#ifdef __cplusplus
}
#endif
