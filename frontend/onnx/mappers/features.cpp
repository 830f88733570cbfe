// What prepares features for a classical model: scalers, imputers and encoders.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/onnx/mappers/classical.h"

namespace tdsl::onnx {
namespace {

Term scaler(Node& node) {
  Term x = node.cast(node[0].dtype() == f64 ? f64 : f32, node[0]);
  if (node.has("offset")) x = x - table_of(node, "offset", numbers_of(node, "offset"), x.dtype());
  if (node.has("scale")) x = x * table_of(node, "scale", numbers_of(node, "scale"), x.dtype());
  return node.cast(f32, x);
}

Term normalizer(Node& node) {
  const std::string norm = node.choice("norm", {{"MAX", "max"}, {"L1", "1"}, {"L2", "2"}});
  const Term order = norm == "max" ? Term(HUGE_VAL) : Term(norm == "1" ? 1 : 2);
  return node.call("normalize", {node.cast(f32, node[0]), order});
}

/// Equality under which a NaN is like another.
Term is_same(const Term& a, const Term& b) {
  return is_float(a.dtype()) ? a == b || (a != a && b != b) : a == b;  // NOLINT(misc-redundant-expression)
}

Term imputer(Node& node) {
  const Term x = node[0];
  node.ignore({"replaced_value_float", "replaced_value_int64", "imputed_value_floats", "imputed_value_int64s"});
  if (!is_float(x.dtype())) {
    const Term values = table_of(node, "imputed", node.get<Ints>("imputed_value_int64s"), x.dtype());
    return node.builder().select(x == node.integer("replaced_value_int64", 0), values, x);
  }
  const Term gap = node.cast(x.dtype(), node.cast(f32, node.real("replaced_value_float", 0)));
  const Term values = table_of(node, "imputed", numbers_of(node, "imputed_value_floats"), x.dtype());
  return node.builder().select(is_same(x, gap), values, x);
}

Term one_hot_encoder(Node& node) {
  const Term x = node.call("unsqueeze", {node.cast(i64, node[0]), -1});
  const Term matches = x == table_of(node, "categories", node.get<Ints>("cats_int64s"), i64);
  Term hot = node.cast(f32, matches);
  if (node.flag("zeros", true)) return hot;
  return node.builder().require(hot, node.call("all", {node.call("any", {matches, -1})}),
                                "a OneHotEncoder met an unknown category");
}

/// The keys or values of a LabelEncoder, in whichever attribute holds them.
Term encoder_column(Node& node, const std::string& stem) {
  if (node.has(stem + "_tensor")) return node.builder().constant(stem, node.tensor(stem + "_tensor"));
  if (node.has(stem + "_floats")) return table_of(node, stem, numbers_of(node, stem + "_floats"), f32);
  return table_of(node, stem, node.get<Ints>(stem + "_int64s"), i64);
}

/// The place of each element of the input among `keys`; past their end if it is not there.
Term place_among(Node& node, const Term& keys) {
  const Term matches = is_same(node.call("unsqueeze", {node[0], -1}), node.cast(node[0].dtype(), keys));
  const Term last = node.call("argmax", {matches, -1}, {{"last", true}});
  return node.builder().select(node.call("any", {matches, -1}), last, keys.extent(0));
}

Term text_for(Node& node, const Term& keys, const char* attribute) {
  Names names = node.get<Names>(attribute);
  if (!provably(keys.extent(0).value() == names.size())) refuse("its keys and values differ in number");
  names.push_back(node.get<std::string>("default_string", "_Unused"));
  node.gives(carried_type(kTextType), names);
  return place_among(node, keys);
}

Term label_encoder(Node& node) {
  node.ignore({"default_string", "default_int64", "default_float"});
  if (node.has("classes_strings"))
    return text_for(node, node.call("arange", {node.get<Names>("classes_strings").size()}), "classes_strings");
  if (node.has("cats_strings")) return text_for(node, encoder_column(node, "cats"), "cats_strings");
  if (node.has("keys_strings")) refuse("keys that are text are not supported");
  const Term keys = encoder_column(node, "keys");
  if (node.has("values_strings")) return text_for(node, keys, "values_strings");
  const Term values = encoder_column(node, "values");
  if (!provably(keys.extent(0).value() == values.extent(0).value())) refuse("its keys and values differ in number");
  const Term stated =
      is_float(values.dtype()) ? Term(node.real("default_float", -0.0)) : Term(node.integer("default_int64", -1));
  const Term otherwise = node.has("default_tensor") ? encoder_column(node, "default") : Term(Terms{stated});
  const Term table = node.call("concat", {{values, node.cast(values.dtype(), otherwise)}});
  return node.call("take", {table, place_among(node, keys), 0});
}

Term extract_features(Node& node) {
  const Term x = node[0].rank() == 1 ? node.call("unsqueeze", {node[0], 0}) : node[0];
  return node.call("take", {x, node.call("flatten", {node[1]}), -1});
}

/// Each input is cut or padded to its stated width.
Term join_features(Node& node) {
  const auto& widths = node.get<Ints>("inputdimensions");
  if (widths.size() != node.input_count()) refuse("'inputdimensions' must have a member for each input");
  Terms parts;
  for (const Term& x : node.inputs()) {
    const Term rows = node.cast(f32, x.rank() < 2 ? node.call("reshape", {x, {1, -1}}) : node.call("flatten", {x, 1}));
    parts.push_back(node.call("pad", {rows}, {{"after", widths[parts.size()] - rows.extent(1)}, {"axes", 1}}));
  }
  return node.call("concat", {Term(parts), 1});
}

/// How often each of `grams`, which are `[count, length]`, occurs in each row, with up to `skips` between its members.
Term count_grams(Node& node, const Term& rows, const Term& grams, int64_t skips) {
  Builder& b = node.builder();
  return b.compute({rows.extent(0), grams.extent(0)}, [&](const Terms& i) {
    return b.reduce("sum", {skips + 1, rows.extent(1)}, [&](const Terms& start) {
      return node.cast(f32, b.reduce("all", Terms(1, grams.extent(1)), [&](const Terms& k) {
        const Term place = start[1] + k[0] * (start[0] + 1);
        return place < rows.extent(1) && rows(i[0], place) == grams(i[1], k[0]);
      }));
    });
  });
}

Term tf_idf(Node& node) {
  const Term x = node.cast(i64, node[0]);
  const Term rows = x.rank() == 1 ? node.call("unsqueeze", {x, 0}) : x;
  const Term pool = table_of(node, "pool", node.get<Ints>("pool_int64s"), i64);
  const auto& places = node.get<Ints>("ngram_indexes");
  Ints starts = node.get<Ints>("ngram_counts");
  starts.push_back(std::ssize(node.get<Ints>("pool_int64s")));
  const auto skips = node.get<int64_t>("max_skip_count");
  const auto shortest = node.get<int64_t>("min_gram_length");
  const auto longest = node.get<int64_t>("max_gram_length");
  if (places.empty() || skips < 0 || skips > INT32_MAX) refuse("it has no n-grams, or a bad 'max_skip_count'");
  Terms parts;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const Term grams =
        node.call("reshape", {pool(node.builder().slice(starts[length - 1], starts[length])), {-1, length}});
    parts.push_back(length < shortest || length > longest ? node.call("zeros", {{rows.extent(0), grams.extent(0)}})
                                                          : count_grams(node, rows, grams, length == 1 ? 0 : skips));
  }
  const Term found = node.call("concat", {Term(parts), 1});
  const Term columns = node.call("broadcast_to", {table_of(node, "columns", places, i64), found.shape()});
  const Term blank = node.call("zeros", {{rows.extent(0), Term(std::ranges::max(places)) + 1}});
  Term counts = node.call("put_along_axis", {blank, columns, found, 1, "sum"});
  const std::string mode = node.choice("mode", {{"TF", "counts"}, {"IDF", "weights"}, {"TFIDF", "both"}});
  const Reals weights = numbers_of(node, "weights");
  if (mode == "weights") counts = node.call("min", {counts, 1});
  if (mode != "counts" && !weights.empty()) counts = counts * table_of(node, "weights", weights, f32);
  return x.rank() == 1 ? counts(0) : counts;
}

/// The probabilities stay a tensor, with a column for each label.
Term zip_map(Node& node) {
  node.ignore({"classlabels_int64s", "classlabels_strings"});
  return node[0];
}

}  // namespace

Mappers feature_mappers() {
  return {
      {"ai.onnx.ml.Scaler", scaler},
      {"ai.onnx.ml.Normalizer", normalizer},
      {"ai.onnx.ml.Binarizer",
       [](Node& node) {
         return node.cast(node[0].dtype(),
                          node.cast(f64, node[0]) > node.cast(f64, node.cast(f32, node.real("threshold", 0))));
       }},
      {"ai.onnx.ml.Imputer", imputer},
      {"ai.onnx.ml.OneHotEncoder", one_hot_encoder},
      {"ai.onnx.ml.LabelEncoder", label_encoder},
      {"ai.onnx.ml.CategoryMapper", label_encoder},
      moving({"ai.onnx.ml.ArrayFeatureExtractor", extract_features}),
      {"ai.onnx.ml.FeatureVectorizer", join_features},
      {"ai.onnx.ml.ZipMap", zip_map},
      {"TfIdfVectorizer", tf_idf},
  };
}

}  // namespace tdsl::onnx
