// Names and strings of the source, as C++.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace tdsl::printer {

/// An expression that converts to `std::string_view` and to `std::string`, and holds exactly `text`.
std::string cpp_string(std::string_view text);

/// Hands out identifiers, each as close to the name asked for as C++, its library's macros and tdsl's names allow.
/// One that has been released is handed out again, so that every statement can have its `i` and `j`.
class Identifiers {
 public:
  /// Keeps a library function, which the program calls, from being hidden.
  void reserve(std::string_view function) { functions_.emplace(function); }

  /// Differs from every identifier that is held.
  std::string acquire(std::string_view name);
  /// How many are held; `release` goes back to such a mark.
  size_t mark() const { return order_.size(); }
  void release(size_t mark);

 private:
  struct Held {
    std::string identifier;
    std::string stem;
    int previous_suffix;
  };

  std::unordered_set<std::string> functions_;
  std::unordered_set<std::string> held_;
  std::vector<Held> order_;
  /// For each stem, the suffix of its newest identifier.
  std::unordered_map<std::string, int> suffixes_;
};

}  // namespace tdsl::printer
