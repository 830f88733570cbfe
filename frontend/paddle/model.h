// A Paddle model of any era as plain data.
#pragma once

#include <optional>

#include "frontend/import/terms.h"
#include "tdsl/paddle.h"

namespace tdsl::paddle {

using namespace imports;
using imports::Options;  // Not those of lowering.

/// How deeply branches and loops may nest.
constexpr int kMaxBlockDepth = 64;
/// What the types of Paddle 3's operators start with.
constexpr std::string_view kPirPrefix = "pd_op.";
/// An attribute that the reader gives `round`. Up to Paddle 3.0 its ties go away from zero.
constexpr const char* kTiesToEven = "ties_to_even";
/// One that it gives `elementwise_floordiv`, whose quotients went towards zero in early releases.
constexpr const char* kTruncates = "truncates";

/// A tensor's element type, under Paddle 3's name for it, and its extents, where -1 is unknown.
struct TensorType {
  std::string element;
  Ints dims;
};

/// Paddle 3's name for one of the older formats' element numbers.
std::string element_name(int64_t code);
/// Refuses those that tdsl lacks.
DType element_type(std::string_view name);
std::string describe(const TensorType& type);

struct Operation;

/// Operators in the order in which they run. In the older formats a variable may be written many times, and a body has
/// neither arguments nor results: it writes the variables around it.
struct Block {
  Names arguments;
  std::vector<Operation> operations;
  Names results;
};

struct Operation : Op {
  /// The bodies of a branch or a loop.
  std::vector<Block> blocks;

  /// For messages: its first output.
  std::string label() const;
};

struct Fetch {
  std::string name;
  std::string variable;
};

struct Model {
  Block main;
  /// In the order of their columns.
  Names feeds;
  std::vector<Fetch> fetches;
  /// Of the feeds and parameters. The older formats declare all variables, whose extents are not to be believed.
  std::map<std::string, TensorType> types;
  /// The older formats' arrays of tensors, which start empty with no operator to make them.
  Names arrays;
  /// Sorted bytewise, as a combined file holds them.
  Names parameters;
};

/// `__model__` and `.pdmodel` files.
Model read_protobuf(std::string_view bytes);
/// The message before each stored tensor; nothing if it is damaged.
std::optional<TensorType> read_tensor_type(std::string_view bytes);
/// Paddle 3's JSON. Results have no names there, so each is named after its operator and its number: `conv2d_153`.
Model read_pir(std::string_view text);

/// Drops the operators and outputs that the `needed` variables do not depend on. Gives those that the rest read before
/// they are written, sorted.
Names prune(Block& block, const Names& needed);
/// The variables that a block writes, in its bodies too, sorted.
Names written_by(const Block& block);

}  // namespace tdsl::paddle
