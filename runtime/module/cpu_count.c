#include <stdbool.h>

#include "runtime/module/support.h"
#include "runtime/module/system.h"

#if defined(__linux__)

enum { kMaxPath = 1024 };

/// Copies up to the end of the line or of the room, and returns the new length.
static size_t append(char* path, size_t length, const char* text) {
  while (*text != '\0' && *text != '\n' && length + 1 < kMaxPath) path[length++] = *text++;
  path[length] = '\0';
  return length;
}

/// A file that cannot be read is empty.
static const char* read_text(const char* path, char* text, long room) {
  const long file = open_to_read(path);
  long length = 0;
  if (file >= 0) {
    length = system_call(kRead, file, (long)text, room - 1, 0, 0);
    close_file(file);
  }
  text[length > 0 ? length : 0] = '\0';
  return text;
}

/// Of the group whose folder is the first `length` characters of `path`.
static int64_t quota_of(char* path, size_t length, bool unified) {
  char text[64] = {0};
  append(path, length, unified ? "/cpu.max" : "/cpu.cfs_quota_us");
  const char* at = read_text(path, text, sizeof text);
  const int64_t quota = parse_count(&at);
  if (quota == 0) return 0;
  if (!unified) {
    append(path, length, "/cpu.cfs_period_us");
    at = read_text(path, text, sizeof text);
  }
  if (*at == ' ') ++at;
  const int64_t period = parse_count(&at);
  if (period == 0) return 0;
  // Rounded down, since one throttled thread holds up all the others.
  return quota < period ? 1 : quota / period;
}

static int64_t tighter(int64_t a, int64_t b) { return a == 0 || (b != 0 && b < a) ? b : a; }

static const char* after(const char* text, char separator) {
  while (*text != '\0' && *text != separator) ++text;
  return *text == '\0' ? text : text + 1;
}

static bool lists_cpu(const char* controllers) {
  for (const char* c = controllers; *c != '\0' && *c != ':'; ++c) {
    const bool starts_name = c == controllers || c[-1] == ',';
    if (starts_name && c[0] == 'c' && c[1] == 'p' && c[2] == 'u' && (c[3] == ',' || c[3] == ':')) return true;
  }
  return false;
}

int64_t tdsl_cpu_quota(const char* membership, const char* root) {
  char text[4096] = {0};
  char path[kMaxPath];
  int64_t tightest = 0;
  // Each line is "id:controllers:group". The unified hierarchy lists no controllers.
  for (const char* line = read_text(membership, text, sizeof text); *line != '\0'; line = after(line, '\n')) {
    const char* controllers = after(line, ':');
    const bool unified = *controllers == ':';
    if (!unified && !lists_cpu(controllers)) continue;
    const size_t top = append(path, append(path, 0, root), unified ? "" : "/cpu");
    size_t length = append(path, top, after(controllers, ':'));
    while (true) {
      tightest = tighter(tightest, quota_of(path, length, unified));
      if (length == top) break;
      --length;
      while (length > top && path[length] != '/') --length;
    }
  }
  return tightest;
}

#endif

int32_t tdsl_usable_cpus(void) {
  int64_t cpus = allowed_cpus();
#if defined(__linux__)
  cpus = tighter(cpus, tdsl_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
#endif
  return cpus > 0 ? (int32_t)cpus : 1;
}
