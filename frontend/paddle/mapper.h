// Mappers: each turns one kind of operator, under its old and new names, into terms.
#pragma once

#include "frontend/paddle/model.h"

namespace tdsl::paddle {

struct Mapper {
  /// The signature is as for `Converter::register_mapper`, but without "-> ..." has the one output `Out`. `map` gives
  /// a term for each output slot, or a single term.
  template <class Function>
  Mapper(std::string_view signature, Function map)
      : signature(signature), map([map](Node& node) { return outputs(map(node)); }) {}

  std::string_view signature;
  Map map;

 private:
  static Terms outputs(Terms terms) { return terms; }
  static Terms outputs(const Term& term) { return Terms(1, term); }
};
using Mappers = std::vector<Mapper>;

/// For a mapper of several steps. It sees half floats as `f32`, and its results are rounded once.
Mapper in_f32(Mapper mapper);

class Registry {
 public:
  struct Entry {
    Names inputs;
    Names outputs;
    Map map;

    /// The operator with names for the slots that only have positions.
    Op with_named_slots(const Op& original) const;
  };

  /// Starts with the families below.
  Registry();
  void add(const Mapper& mapper);
  /// Null for an operator that is not supported.
  const Entry* find(std::string_view type) const;
  Names types() const;

 private:
  std::map<std::string, Entry, std::less<>> entries_;
};

// The families, one to a file in mappers/.
Mappers activation_mappers();
Mappers arithmetic_mappers();
Mappers box_mappers();
Mappers control_flow_mappers();
Mappers creation_mappers();
Mappers image_mappers();
Mappers indexing_mappers();
Mappers layer_mappers();
Mappers reduction_mappers();
Mappers shape_mappers();
Mappers slicing_mappers();
Mappers suppression_mappers();
Mappers window_mappers();

// What several families share.

/// The pieces of `text` between any of the `separators`.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators);
bool is_pir(const Node& node);
/// An axis of a tensor of this rank, counted from the front. A scalar counts as having one.
int axis_of(Node& node, std::string_view names, int64_t otherwise, int rank);
/// A setting that is one of a few words, the first by default.
std::string choice(Node& node, std::string_view names, std::initializer_list<std::string_view> words);
/// By `data_format` or `data_layout`.
bool is_channels_last(Node& node);
Terms spatial_extents(const Term& x, bool channels_last);
/// A vector of one number for each channel of `x`, shaped to broadcast against it.
Term along_channels(Node& node, const Term& vector, const Term& x, bool channels_last);
/// Applies to the input `X` a layer that expects the channels on axis 1.
Term with_channels_first(Node& node, FunctionRef<Term(const Term&)> layer);
/// From the input `RoisNum`, which counts the boxes of each image in turn.
Term image_of_each_box(Node& node, const Term& boxes);
/// A number in the given type, as C++ would convert it. It stays untyped where that means the same.
Term number_in(Node& node, DType type, const Term& number);
/// An arithmetic term as the number that it comes to, if that is known.
Term reduced(const Term& whole);

}  // namespace tdsl::paddle
