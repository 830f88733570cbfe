// The commands. Each returns its exit status, or throws `Error`.
#pragma once

#include "driver/request.h"

namespace tdsl::driver {

inline constexpr int kBadInput = 1;
inline constexpr int kBadCommandLine = 2;
inline constexpr int kInternalError = 3;

int check_command(const Request& request);
int emit_command(const Request& request);
int build_command(const Request& request);
int import_command(const Request& request);
int run_command(const Request& request);
int bench_command(const Request& request);
int generate_command(const Request& request);
int tune_command(const Request& request);
int quantize_command(const Request& request);
int fmt_command(const Request& request);
int ops_command(const Request& request);

}  // namespace tdsl::driver
