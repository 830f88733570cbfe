// The one exception that tdsl throws for bad input.
#pragma once

#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace tdsl {

/// A mistake in a program, a file or an option. The message is one line, in lower case, and names the cause.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message(std::move(message)) {}
  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
  /// Further lines that say what to do about it.
  std::vector<std::string> help;
  /// `Value::id()` of the value at fault, if one is. A front end maps it back to the source.
  const void* culprit = nullptr;
  /// The `let` name of the statement that holds the fault, if it was found after that statement was built.
  std::string statement;
};

}  // namespace tdsl
