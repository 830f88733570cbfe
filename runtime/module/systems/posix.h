// What Linux and Apple's systems have in common. The file that includes this defines its constants, and the functions
// that it only declares.
#pragma once

/// There is room here for the opaque types of glibc, musl, Bionic and libSystem.
typedef struct {
  int64_t room[16];
} Opaque;
typedef struct {
  long seconds;
  long nanoseconds;
} Time;

int pthread_create(unsigned long* thread, const Opaque* attributes, void* (*start)(void*), void* argument);
int pthread_join(unsigned long thread, void** result);
int pthread_attr_init(Opaque* attributes);
int pthread_attr_setstacksize(Opaque* attributes, size_t bytes);
int pthread_attr_destroy(Opaque* attributes);
int pthread_sigmask(int how, const Opaque* signals, Opaque* old);
int sigfillset(Opaque* signals);
int clock_gettime(int clock, Time* time);

/// The first two are negative if they fail, and the third is null.
static inline long open_to_read(const char* path);
static inline long seek_to_end(long file);
static inline void* map_pages(size_t bytes, int protection, int flags, long file);
static inline void close_file(long file);

static inline bool start_pthread(unsigned long* thread, void* (*work)(void*), void* argument, size_t stack_bytes) {
  Opaque all_signals;
  Opaque old_signals;
  Opaque attributes;
  sigfillset(&all_signals);
  pthread_sigmask(kSetMask, &all_signals, &old_signals);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const bool has_started = pthread_create(thread, &attributes, work, argument) == 0;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(kSetMask, &old_signals, NULL);
  return has_started;
}

static inline int64_t monotonic_nanoseconds(void) {
  Time now;
  clock_gettime(kMonotonic, &now);
  return (int64_t)now.seconds * 1000000000 + now.nanoseconds;
}

static inline void* map_memory(size_t bytes) {
  enum { kReadWrite = 3, kPrivate = 2 };
  return map_pages(bytes, kReadWrite, kPrivate | kAnonymous, -1);
}

static inline const void* map_file(const char* path, int64_t* size) {
  enum { kReadOnly = 1, kShared = 1 };
  const long file = open_to_read(path);
  if (file < 0) return NULL;
  const long bytes = seek_to_end(file);
  // A folder may claim to be empty, but cannot be mapped.
  void* start = bytes < 0 ? NULL : map_pages(bytes > 0 ? bytes : 1, kReadOnly, kShared, file);
  close_file(file);
  if (start) *size = bytes;
  if (start && bytes == 0) unmap_memory(start, 1);
  return bytes > 0 ? start : NULL;
}

static inline void unmap_file(const void* start, size_t bytes) { unmap_memory((void*)start, bytes); }
