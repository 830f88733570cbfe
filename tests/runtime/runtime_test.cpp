// The runtime that is built into modules, compiled here for this machine.
#include <doctest/doctest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cfenv>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "runtime/module/support.h"
#include "tests/support/scratch.h"

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

template <class Task>
void run(int64_t count, int64_t limit, Task task) {
  tdsl_pool_for([](void* closure, int64_t i) { (*static_cast<Task*>(closure))(i); }, &task, count, limit);
}

bool runs_each_once(int64_t count) {
  std::vector<int> runs(count);
  run(count, 256, [&](int64_t i) { ++runs[i]; });
  return std::ranges::count(runs, 1) == count;
}

/// Whether that many tasks were all running at one moment. Each then calls `also`.
bool run_together(int count, const std::function<void()>& also = [] {}) {
  std::atomic<int> arrived = 0;
  std::atomic<bool> gave_up = false;
  run(count, count, [&](int64_t) {
    ++arrived;
    for (int waits = 0; arrived < count && !gave_up; ++waits) {
      std::this_thread::sleep_for(1ms);
      if (waits == 5000) gave_up = true;
    }
    also();
  });
  return !gave_up;
}

/// Whether a condition comes to hold. The deadline only ends a test that has failed.
template <class Condition>
bool comes_to_hold(Condition holds) {
  for (int waits = 0; !holds() && waits < 20000; ++waits) std::this_thread::sleep_for(1ms);
  return holds();
}

/// The state of each thread of this process, as a letter.
std::string thread_states() {
  std::string states;
  for (const fs::path& task : fs::directory_iterator("/proc/self/task")) {
    std::string line;
    if (std::getline(std::ifstream(task / "stat"), line)) states += line.at(line.rfind(')') + 2);
  }
  return states;
}

/// Counts them after a loop that could use any number.
size_t pool_threads(int64_t limit = 256) {
  tdsl_pool_stop();
  // A thread that has been joined may take a moment to leave the list.
  REQUIRE(comes_to_hold([] { return thread_states().size() == 1; }));
  run(1000, limit, [](int64_t) {});
  return thread_states().size();
}

TEST_CASE("every index runs once, whatever the count and the pool's size") {
  for (const int size : {1, 2, 3, 8}) {
    tdsl_pool_resize(size);
    for (const int64_t count : {0, 1, 2, 3, 7, 8, 9, 127, 128, 129, 513, 100003}) CHECK(runs_each_once(count));
    CHECK(run_together(size));
  }
}

TEST_CASE("loops may be nested, and may come from several threads") {
  tdsl_pool_resize(3);
  std::atomic<int> wrong = 0;
  run(5, 3, [&](int64_t) { wrong += !runs_each_once(40); });
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&] {
      for (int round = 0; round < 2000; ++round) wrong += !runs_each_once(round % 11);
    });
  }
  callers.clear();
  CHECK(wrong == 0);
}

TEST_CASE("idle threads sleep, and wake for the next loop") {
  tdsl_pool_resize(3);
  REQUIRE(run_together(3));
  // Only this thread still runs.
  CHECK(comes_to_hold([] { return std::ranges::count(thread_states(), 'R') == 1; }));
  CHECK(run_together(3));
}

/// Depends on the rounding, and is 0 where denormals are flushed.
float tiny_third() {
  const volatile float tiny = 1e-40F;
  return tiny / 3;
}

TEST_CASE("every thread takes the caller's floating-point mode, in a pool of the application's too") {
  tdsl_pool_resize(3);
  REQUIRE(run_together(3));
  const auto check_threads = [] {
    const auto wanted = std::bit_cast<uint32_t>(tiny_third());
    std::atomic<int> same = 0;
    run_together(3, [&] { same += std::bit_cast<uint32_t>(tiny_third()) == wanted; });
    CHECK(same == 3);

    const tdsl_foreign_pool foreign{[](void*, tdsl_task_fn task, void* closure, int64_t) {
      std::jthread([=] {
        std::fesetenv(FE_DFL_ENV);
        task(closure, 0);
        CHECK(std::fegetround() == FE_TONEAREST);
      });
    }};
    float got = -1;
    tdsl_foreign_for(&foreign, [](void* result, int64_t) { *static_cast<float*>(result) = tiny_third(); }, &got, 1);
    CHECK(std::bit_cast<uint32_t>(got) == wanted);
    std::fesetenv(FE_DFL_ENV);
    return wanted;
  };
  std::fesetround(FE_UPWARD);
  const uint32_t up = check_threads();
  std::fesetround(FE_DOWNWARD);
  CHECK(check_threads() == up - 1);
#if defined(__x86_64__)
  constexpr unsigned kFlushToZero = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | kFlushToZero);
  CHECK(check_threads() == 0);
#endif
  CHECK(check_threads() != 0);
}

TEST_CASE("threads do not spin after calls that come far apart") {
  tdsl_pool_resize(2);
  const auto used = [](clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  };
  const auto used_by_workers = [&] { return used(CLOCK_PROCESS_CPUTIME_ID) - used(CLOCK_THREAD_CPUTIME_ID); };
  // It is the workers' own CPU time, which a busy machine does not lengthen. A spin would be a millisecond a call.
  constexpr int kCalls = 50;
  const auto before = used_by_workers();
  for (int call = 0; call < kCalls; ++call) {
    REQUIRE(runs_each_once(2));
    tdsl_pool_rest();
    std::this_thread::sleep_for(3ms);
  }
  CHECK(used_by_workers() - before < kCalls * 200us);
}

TEST_CASE("the size comes from a call, else the environment, else the CPUs that may be used") {
  setenv("TDSL_NUM_THREADS", "5", 1);
  tdsl_pool_resize(3);
  CHECK(pool_threads() == 3);
  tdsl_pool_resize(0);
  CHECK(pool_threads() == 5);
  CHECK(pool_threads(2) == 2);
  setenv("TDSL_NUM_THREADS", "many", 1);
  CHECK(pool_threads() == tdsl_usable_cpus());
  unsetenv("TDSL_NUM_THREADS");

  cpu_set_t all;
  cpu_set_t one;
  REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(pool_threads() == 1);
  sched_setaffinity(0, sizeof all, &all);
}

TEST_CASE("the child of a fork gets threads of its own") {
  tdsl_pool_resize(3);
  REQUIRE(run_together(3));
  for (const bool runs_loops : {true, false}) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      const bool right = !runs_loops || (runs_each_once(100) && run_together(3));
      tdsl_pool_stop();
      _exit(right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  CHECK(run_together(3));
}

TEST_CASE("a container's quota is the tightest on the way to the root") {
  const auto quota = [](const std::map<std::string, std::string>& files) {
    const tdsl::testing::Scratch scratch;
    const fs::path root = scratch.path();
    for (const auto& [name, text] : files) {
      fs::create_directories((root / name).parent_path());
      std::ofstream(root / name) << text;
    }
    return tdsl_cpu_quota((root / "self").c_str(), root.c_str());
  };
  CHECK(quota({}) == 0);
  CHECK(quota({{"self", "0::/\n"}, {"cpu.max", "max 100000\n"}}) == 0);
  CHECK(quota({{"self", "0::/\n"}, {"cpu.max", "50000 100000\n"}}) == 1);
  CHECK(quota({{"self", "0::/a/b\n"}, {"a/cpu.max", "350000 100000\n"}, {"a/b/cpu.max", "800000 100000\n"}}) == 3);
  CHECK(quota({{"self", "5:cpuset:/other\n4:cpuacct,cpu:/job\n"},
               {"cpu/cpu.cfs_quota_us", "-1\n"},
               {"cpu/other/cpu.cfs_quota_us", "1\n"},
               {"cpu/other/cpu.cfs_period_us", "1\n"},
               {"cpu/job/cpu.cfs_quota_us", "400000\n"},
               {"cpu/job/cpu.cfs_period_us", "100000\n"}}) == 4);
}

TEST_CASE("workspaces are aligned, apart while in use, and used again") {
  for (const int64_t wanted : {0, 100000, 5 << 20}) {
    int64_t bytes = wanted;
    void* first = tdsl_workspace_acquire(&bytes);
    CHECK((bytes >= wanted && reinterpret_cast<uintptr_t>(first) % 64 == 0));
    std::memset(first, 1, bytes);
    void* second = tdsl_workspace_acquire(&bytes);
    CHECK(second != first);
    tdsl_workspace_release(second);
    CHECK(tdsl_workspace_acquire(&bytes) == second);
    tdsl_workspace_release(second);
    tdsl_workspace_release(first);
  }
  tdsl_workspace_free_spares();
  int64_t too_many = INT64_MAX;
  CHECK(tdsl_workspace_acquire(&too_many) == nullptr);
}

}  // namespace
