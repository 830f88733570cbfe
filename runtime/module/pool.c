// The built-in thread pool.
//
// A loop's indices are dealt out in equal runs, one to each thread's queue, so that an index meets the same cache each
// time. A thread that runs out takes from the far end of the others' queues. The caller thus waits only for work that
// has begun, and never for a thread that is asleep, descheduled or lost in a `fork`.
//
// Idle threads spin between the loops of a call. After the call they sleep, unless it came right after the one before.
#include <stdatomic.h>
#include <stdbool.h>

#include "runtime/module/support.h"
#include "runtime/module/system.h"

enum {
  kStackBytes = 8 << 20,
  /// Longer loops are dealt in chunks of several indices.
  kChunksPerThread = 64,
  /// Long enough to bridge the serial parts of a network.
  kSpinNanoseconds = 1000000,
  /// Calls that are further apart lose little by waking the threads.
  kBackToBackNanoseconds = 200000,
  kSpinsPerLook = 64,
  kSpinsPerYield = 1024,
  /// Two cache lines, which prefetchers move together.
  kApart = 128,
};

typedef struct {
  tdsl_task_fn task;
  void* closure;
  int64_t count;
  int64_t chunk_size;
  uint64_t float_mode;
  int threads;
} Loop;

/// All that a thread needs to begin is on one cache line.
typedef struct {
  /// The chunks that nobody has claimed: the first in the low half, and their end in the high half.
  _Alignas(kApart) _Atomic uint64_t chunks;
  /// Only for a thread that holds one of the chunks, which keeps the loop from ending.
  Loop loop;
  atomic_int asleep;
  atomic_int dismissed;
  Thread thread;
} Queue;

typedef struct {
  Queue queues[kMaxThreads];
  /// The chunks that workers have finished, ever.
  _Alignas(kApart) _Atomic int64_t finished;

  /// No thread spins past this time. It is `kInCall` from the first loop of a call to its end.
  _Alignas(kApart) _Atomic int64_t spin_until;
  /// When the last call ended, and how long to spin after this one.
  _Atomic int64_t rested_at;
  _Atomic int64_t linger;

  /// Whoever sets this owns what follows it.
  _Alignas(kApart) atomic_int busy;
  atomic_int requested_size;
  /// The process that the workers run in.
  _Atomic long process;
  atomic_int default_size;
  /// They serve queues 1 to `workers`; the caller has queue 0.
  int workers;
  int64_t expected;
} Pool;

/// Modules that are linked into one program share one pool. The name changes with the layout.
__attribute__((weak, visibility("hidden"))) Pool tdsl_pool_2;
static Pool* const pool = &tdsl_pool_2;

static const int64_t kInCall = INT64_MAX;

static bool has_chunks(uint64_t chunks) { return (uint32_t)chunks < chunks >> 32; }

/// Runs chunks until the queue is empty, and counts them. If there were any, `*threads` becomes their loop's.
static int64_t drain(Queue* queue, bool own, int* threads) {
  int64_t done = 0;
  uint64_t chunks = atomic_load_explicit(&queue->chunks, memory_order_relaxed);
  while (has_chunks(chunks)) {
    const uint64_t rest = own ? chunks + 1 : chunks - (UINT64_C(1) << 32);
    if (!atomic_compare_exchange_weak_explicit(&queue->chunks, &chunks, rest, memory_order_acquire,
                                               memory_order_relaxed)) {
      continue;
    }
    const Loop loop = queue->loop;
    take_float_mode(loop.float_mode);
    const int64_t first = (int64_t)(own ? (uint32_t)chunks : rest >> 32) * loop.chunk_size;
    for (int64_t i = first; i < first + loop.chunk_size && i < loop.count; ++i) loop.task(loop.closure, i);
    *threads = loop.threads;
    ++done;
    chunks = rest;
  }
  return done;
}

static bool is_wanted(Queue* queue) {
  return has_chunks(atomic_load(&queue->chunks)) || atomic_load(&queue->dismissed);
}

/// Spins, and then sleeps. It may return early.
static void await_work(Queue* queue) {
  int64_t deadline = 0;
  for (unsigned spins = 1; !is_wanted(queue); ++spins) {
    relax();
    if (spins % kSpinsPerLook != 0) continue;
    const int64_t now = tdsl_clock_nanoseconds();
    if (deadline == 0) deadline = now + kSpinNanoseconds;
    if (now < deadline && now < atomic_load_explicit(&pool->spin_until, memory_order_relaxed)) {
      if (spins % kSpinsPerYield == 0) yield_thread();
      continue;
    }
    // Either this thread sees the work, or the one that brings it sees the flag.
    atomic_store(&queue->asleep, 1);
    if (!is_wanted(queue)) sleep_on(&queue->thread, &queue->asleep);
    atomic_store(&queue->asleep, 0);
    return;
  }
}

static void wake(Queue* queue) {
  if (atomic_load(&queue->asleep) && atomic_exchange(&queue->asleep, 0)) rouse(&queue->thread, &queue->asleep);
}

static void* work(void* argument) {
  Queue* own = argument;
  const int self = (int)(own - pool->queues);
  while (!atomic_load(&own->dismissed)) {
    await_work(own);
    int threads = self + 1;
    for (int step = 0; step < threads; ++step) {
      const int64_t done = drain(&pool->queues[(self + step) % threads], step == 0, &threads);
      if (done == 0 && step == 0) break;
      if (done != 0) atomic_fetch_add_explicit(&pool->finished, done, memory_order_release);
    }
  }
  return NULL;
}

/// Whether this is the first thread to find itself in the child of a `fork`. It must then forget the workers.
static bool notices_fork(void) {
  long process = atomic_load(&pool->process);
  const long current = process_id();
  return process != 0 && process != current && atomic_compare_exchange_strong(&pool->process, &process, current);
}

static void forget_workers(void) {
  for (int i = 0; i <= pool->workers; ++i) {
    atomic_store(&pool->queues[i].chunks, 0);
    atomic_store(&pool->queues[i].asleep, 0);
    atomic_store(&pool->queues[i].dismissed, 0);
  }
  atomic_store(&pool->finished, 0);
  pool->expected = 0;
  pool->workers = 0;
  pool->default_size = 0;
}

/// A pool that was busy when its process forked stays so in the child, which then runs its loops serially.
static bool try_to_own(void) { return !atomic_exchange_explicit(&pool->busy, 1, memory_order_acquire); }
static void disown(void) { atomic_store_explicit(&pool->busy, 0, memory_order_release); }

static int at_most(int64_t value, int64_t limit) { return (int)(value < limit ? value : limit); }

int64_t tdsl_pool_width(void) {
  const int requested = atomic_load_explicit(&pool->requested_size, memory_order_relaxed);
  if (requested > 0) return requested;
  int usual = pool->default_size;
  if (usual == 0) {
    char room[kSettingBytes];
    const char* text = setting("TDSL_NUM_THREADS", room);
    const int64_t size = text ? parse_count(&text) : 0;
    usual = at_most(size > 0 && *text == '\0' ? size : tdsl_usable_cpus(), kMaxThreads);
    pool->default_size = usual;
  }
  return usual;
}

/// Starts as many as the system allows, up to `workers` in all.
static void start_workers(int workers) {
  if (notices_fork()) forget_workers();
  atomic_store(&pool->process, process_id());
  for (; pool->workers < workers; ++pool->workers) {
    Queue* queue = &pool->queues[pool->workers + 1];
    if (!start_thread(&queue->thread, work, queue, kStackBytes)) {
      pool->default_size = pool->workers + 1;
      break;
    }
  }
}

static bool is_in_call(void) { return atomic_load_explicit(&pool->spin_until, memory_order_relaxed) == kInCall; }

static void begin_call(void) {
  const int64_t pause = tdsl_clock_nanoseconds() - atomic_load(&pool->rested_at);
  atomic_store(&pool->linger, pause < kBackToBackNanoseconds ? kBackToBackNanoseconds : 0);
  atomic_store(&pool->spin_until, kInCall);
}

int32_t tdsl_pool_rest(void) {
  if (!is_in_call()) return 0;
  const int64_t now = tdsl_clock_nanoseconds();
  atomic_store(&pool->rested_at, now);
  atomic_store(&pool->spin_until, now + atomic_load(&pool->linger));
  return 0;
}

static void share(tdsl_task_fn task, void* closure, int64_t count, int threads) {
  if (!is_in_call()) begin_call();
  const int64_t most_chunks = (int64_t)threads * kChunksPerThread;
  const int64_t chunk_size = count <= most_chunks ? 1 : (count - 1) / most_chunks + 1;
  const uint32_t chunks = (uint32_t)((count - 1) / chunk_size + 1);
  for (int i = threads - 1; i >= 0; --i) {
    Queue* queue = &pool->queues[i];
    const uint64_t first = chunks * (uint32_t)i / (uint32_t)threads;
    const uint64_t end = chunks * (uint32_t)(i + 1) / (uint32_t)threads;
    queue->loop = (Loop){task, closure, count, chunk_size, float_mode(), threads};
    atomic_store(&queue->chunks, end << 32 | first);
    wake(queue);
  }

  int64_t others = chunks;
  for (int i = 0; i < threads; ++i) others -= drain(&pool->queues[i], i == 0, &threads);
  pool->expected += others;
  for (unsigned spins = 1; atomic_load_explicit(&pool->finished, memory_order_acquire) != pool->expected; ++spins) {
    relax();
    if (spins % kSpinsPerYield == 0) yield_thread();
  }
  // `pthread_atfork` is no way to learn this: its handlers would outlive code that is loaded without `dlopen`.
  if (others == 0 && notices_fork()) forget_workers();
}

void tdsl_pool_for(tdsl_task_fn task, void* closure, int64_t count, int64_t thread_limit) {
  if (count > 1 && try_to_own()) {
    int threads = at_most(count, at_most(thread_limit, tdsl_pool_width()));
    if (threads > pool->workers + 1) start_workers(threads - 1);
    threads = at_most(threads, pool->workers + 1);
    if (threads > 1) share(task, closure, count, threads);
    disown();
    if (threads > 1) return;
  }
  for (int64_t i = 0; i < count; ++i) task(closure, i);
}

int32_t tdsl_pool_resize(int64_t threads) {
  atomic_store(&pool->requested_size, threads > 0 ? at_most(threads, kMaxThreads) : 0);
  return 0;
}

int32_t tdsl_pool_stop(void) {
  if (!try_to_own()) return 0;
  if (!notices_fork()) {
    for (int i = 1; i <= pool->workers; ++i) {
      atomic_store(&pool->queues[i].dismissed, 1);
      wake(&pool->queues[i]);
    }
    for (int i = 1; i <= pool->workers; ++i) join_thread(&pool->queues[i].thread);
  }
  forget_workers();
  disown();
  return 0;
}
