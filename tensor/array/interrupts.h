// Finishing a step that an interrupt would leave in a mess.
#pragma once

#include <csignal>

namespace tdsl {

inline constexpr int kInterrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// While it lives, interrupts for this thread wait. Threads that it starts meanwhile never get one.
class InterruptsHeld {
 public:
  InterruptsHeld() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : kInterrupts) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~InterruptsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  InterruptsHeld(const InterruptsHeld&) = delete;
  InterruptsHeld& operator=(const InterruptsHeld&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace tdsl
