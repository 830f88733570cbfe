// A mapped file that another process rewrites in place changes under its readers. They ask here whether it has.
#pragma once

#include <string>
#include <string_view>

namespace tdsl {

/// Notes the state of the open `file` that `bytes` map, until `stop_watching` is called with the same bytes.
void watch_mapping(std::string_view bytes, int file, const std::string& path);
void stop_watching(std::string_view bytes);

/// Throws if `bytes` lie in a mapping whose file has changed. Ask before reading them, since a file that was cut short
/// faults, and after, before anything that was made of them is used.
void check_unchanged(std::string_view bytes);

}  // namespace tdsl
