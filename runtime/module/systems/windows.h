// 64-bit Windows. Only kernel32 is called, which every toolchain links without being asked.
#pragma once

// NOLINTBEGIN(readability-identifier-naming)
#define KERNEL32 __attribute__((dllimport))
KERNEL32 uint32_t GetEnvironmentVariableA(const char* name, char* value, uint32_t size);
KERNEL32 int GetModuleHandleExW(uint32_t flags, const void* address, void** module);
KERNEL32 void* CreateThread(void* security, size_t stack, void* (*start)(void*), void* argument, uint32_t flags,
                            uint32_t* id);
KERNEL32 uint32_t WaitForSingleObject(void* handle, uint32_t milliseconds);
KERNEL32 int CloseHandle(void* handle);
KERNEL32 void AcquireSRWLockExclusive(void** lock);
KERNEL32 void ReleaseSRWLockExclusive(void** lock);
KERNEL32 int SleepConditionVariableSRW(void** condition, void** lock, uint32_t milliseconds, uint32_t flags);
KERNEL32 void WakeConditionVariable(void** condition);
KERNEL32 int SwitchToThread(void);
KERNEL32 void Sleep(uint32_t milliseconds);
KERNEL32 int QueryPerformanceCounter(int64_t* ticks);
KERNEL32 int QueryPerformanceFrequency(int64_t* ticks);
KERNEL32 void* GetCurrentProcess(void);
KERNEL32 int GetProcessAffinityMask(void* process, uint64_t* own, uint64_t* all);
KERNEL32 void* VirtualAlloc(void* place, size_t bytes, uint32_t how, uint32_t protection);
KERNEL32 int VirtualFree(void* start, size_t bytes, uint32_t how);
KERNEL32 int MultiByteToWideChar(uint32_t page, uint32_t flags, const char* text, int size, uint16_t* wide, int room);
KERNEL32 void* CreateFileW(const uint16_t* path, uint32_t access, uint32_t sharing, void* security, uint32_t how,
                           uint32_t flags, void* pattern);
KERNEL32 int GetFileSizeEx(void* file, int64_t* size);
KERNEL32 void* CreateFileMappingW(void* file, void* security, uint32_t protection, uint32_t size_high,
                                  uint32_t size_low, const uint16_t* name);
KERNEL32 void* MapViewOfFile(void* mapping, uint32_t access, uint32_t offset_high, uint32_t offset_low, size_t bytes);
KERNEL32 int UnmapViewOfFile(const void* start);
// NOLINTEND(readability-identifier-naming)

static const uint32_t kForever = UINT32_MAX;

static inline const char* setting(const char* name, char* room) {
  const uint32_t length = GetEnvironmentVariableA(name, room, kSettingBytes);
  if (length == 0) return NULL;
  return length < kSettingBytes ? room : "too long";
}

struct Thread {
  void* handle;
  void* lock;
  void* changed;
};

/// A DLL cannot wait for its threads while it is being unloaded, so one that has any stays loaded.
static inline bool start_thread(Thread* thread, void* (*work)(void*), void* argument, size_t stack_bytes) {
  enum { kPinByAddress = 5, kOnlyReserveStack = 0x10000 };
  void* module;
  GetModuleHandleExW(kPinByAddress, (const void*)work, &module);
  thread->handle = CreateThread(NULL, stack_bytes, work, argument, kOnlyReserveStack, NULL);
  return thread->handle != NULL;
}

static inline void join_thread(Thread* thread) {
  WaitForSingleObject(thread->handle, kForever);
  CloseHandle(thread->handle);
}

static inline void sleep_on(Thread* thread, atomic_int* word) {
  AcquireSRWLockExclusive(&thread->lock);
  if (atomic_load(word) == 1) SleepConditionVariableSRW(&thread->changed, &thread->lock, kForever, 0);
  ReleaseSRWLockExclusive(&thread->lock);
}

static inline void rouse(Thread* thread, atomic_int* word) {
  (void)word;
  AcquireSRWLockExclusive(&thread->lock);
  WakeConditionVariable(&thread->changed);
  ReleaseSRWLockExclusive(&thread->lock);
}

static inline void yield_thread(void) { SwitchToThread(); }
static inline long process_id(void) { return 1; }
static inline void pause_briefly(void) { Sleep(1); }

static inline int64_t monotonic_nanoseconds(void) {
  int64_t ticks;
  int64_t rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks / rate * 1000000000 + ticks % rate * 1000000000 / rate;
}

static inline int64_t allowed_cpus(void) {
  uint64_t own = 0;
  uint64_t all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // A process that spans several groups of processors has no mask, and each group has up to 64.
  return own != 0 ? __builtin_popcountll(own) : 64;
}

static inline void* map_memory(size_t bytes) {
  enum { kReserveAndCommit = 0x3000, kReadWrite = 4 };
  return VirtualAlloc(NULL, bytes, kReserveAndCommit, kReadWrite);
}

static inline void unmap_memory(void* start, size_t bytes) {
  enum { kRelease = 0x8000 };
  (void)bytes;
  VirtualFree(start, 0, kRelease);
}

static inline void advise_huge_pages(uintptr_t start, size_t bytes) { (void)start, (void)bytes; }

/// The path is in UTF-8.
static inline const void* map_file(const char* path, int64_t* size) {
  enum { kUtf8 = 65001, kLongest = 4096, kReadData = 0x120089, kShareReadAndDelete = 5, kExisting = 3 };
  enum { kReadOnlyPages = 2, kReadOnlyView = 4 };
  uint16_t wide[kLongest];
  if (MultiByteToWideChar(kUtf8, 0, path, -1, wide, kLongest) == 0) return NULL;
  void* file = CreateFileW(wide, kReadData, kShareReadAndDelete, NULL, kExisting, 0, NULL);
  if ((intptr_t)file == -1) return NULL;
  void* mapping = GetFileSizeEx(file, size) ? CreateFileMappingW(file, NULL, kReadOnlyPages, 0, 0, NULL) : NULL;
  const void* start = mapping ? MapViewOfFile(mapping, kReadOnlyView, 0, 0, 0) : NULL;
  if (mapping) CloseHandle(mapping);
  CloseHandle(file);
  return start;
}

static inline void unmap_file(const void* start, size_t bytes) {
  (void)bytes;
  UnmapViewOfFile(start);
}
