// The container: a GGUF file's keys and tensors, checked against its size.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tdsl/array.h"

namespace tdsl::gguf {

/// What a key holds: texts or numbers, and one unless it is a list.
struct Entry {
  bool is_list = false;
  bool is_text = false;
  std::vector<std::string_view> texts;
  Array numbers;
};

struct Tensor {
  /// Outermost first.
  std::vector<int64_t> shape;
  /// As `dequantize_blocks` names it, in which case the contents are a vector of `u8`; else empty.
  std::string_view format;
  Array contents;
};

/// All the parts of a model. Texts and contents are views of them, so a large file is read only where it is used.
class File {
 public:
  explicit File(const std::string& path);

  const std::vector<std::string>& paths() const { return paths_; }
  /// The file's stem, without the numbers of a part.
  std::string name() const;
  const std::map<std::string_view, Tensor>& tensors() const { return tensors_; }

  /// Null if the key is absent.
  const Entry* find(std::string_view key) const;
  /// These give nothing for a key that is absent, and refuse one that holds another kind of value.
  std::optional<int64_t> whole(std::string_view key) const;
  std::optional<std::string_view> text(std::string_view key) const;
  std::vector<std::string_view> texts(std::string_view key) const;
  Array numbers(std::string_view key) const;

 private:
  using Keys = std::map<std::string_view, Entry>;
  Keys add_part(const std::string& path);
  void add_later_parts(int64_t count);

  std::vector<std::string> paths_;
  std::vector<Array> parts_;
  Keys keys_;
  std::map<std::string_view, Tensor> tensors_;
};

}  // namespace tdsl::gguf
