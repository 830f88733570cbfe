// From protobuf's messages to a `Model`.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/unknown_field_set.h>

#include <climits>

#include "frontend/import/files.h"
#include "frontend/onnx/stored.h"
#include "tdsl/mapping.h"

namespace tdsl::onnx {
namespace {

namespace pb = google::protobuf;
using Versions = std::map<std::string, int64_t>;

constexpr int64_t kNewestOpset = 29;

// Fields that are newer than the schema that we are compiled with.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

/// The values of such a field, if it holds text or messages. It is read from the encoding, so any schema will do.
Names newer_field(const pb::MessageLite& message, int number) {
  pb::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  Names values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const pb::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == pb::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.push_back(field.length_delimited());
    }
  }
  return values;
}

std::string newer_text(const pb::MessageLite& message, int number) {
  const Names values = newer_field(message, number);
  return values.empty() ? "" : values.back();
}

std::string domain_of(const std::string& name) { return name == "ai.onnx" ? "" : name; }

std::string qualified(const std::string& domain, const std::string& type) {
  return domain_of(domain).empty() ? type : domain + "." + type;
}

Versions with_versions(Versions versions, const pb::RepeatedPtrField<::onnx::OperatorSetIdProto>& imports) {
  for (const auto& entry : imports) versions[domain_of(entry.domain())] = entry.version();
  if (versions[""] > kNewestOpset) {
    refuse_with_help(
        fmt::format("it uses opset {}, and the newest known is {}", versions[""], kNewestOpset),
        fmt::format("export it for opset {0}, or convert it: onnx.version_converter.convert_version(model, {0})",
                    kNewestOpset));
  }
  return versions;
}

GraphInput read_input(const ::onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  GraphInput input{.name = proto.name(), .type = tensor.elem_type()};
  if (!proto.type().has_tensor_type()) {
    input.other_kind = proto.type().has_sequence_type()   ? "a sequence"
                       : proto.type().has_optional_type() ? "an optional value"
                                                          : "not a dense tensor";
  }
  if (!tensor.has_shape()) return input;
  std::vector<Dimension>& shape = input.shape.emplace();
  for (const auto& dimension : tensor.shape().dim()) {
    const bool is_sized = dimension.has_dim_value() && dimension.dim_value() >= 0;
    shape.push_back({is_sized ? std::optional(dimension.dim_value()) : std::nullopt, dimension.dim_param()});
  }
  return input;
}

struct Reader {
  /// What keeps the messages alive, for tensors that are decoded later.
  std::shared_ptr<const void> owner;
  std::string path;
  std::set<std::string>* external_files;
  Versions versions;
  bool has_overloads = false;

  template <class Message>
  StoredTensor tensor(const Message& proto) const {
    if constexpr (std::is_same_v<Message, ::onnx::TensorProto>) {
      for (const auto& entry : proto.external_data()) {
        if (entry.key() == "location") external_files->insert(entry.value());
      }
    }
    return stored_tensor(std::shared_ptr<const Message>(owner, &proto), path);
  }

  Attribute attribute(const ::onnx::AttributeProto& proto) const {
    using Kind = ::onnx::AttributeProto;
    if (!proto.ref_attr_name().empty()) return Reference{proto.ref_attr_name()};
    switch (proto.type()) {
      case Kind::INT: return proto.i();
      case Kind::FLOAT: return as_written(proto.f());
      case Kind::STRING: return proto.s();
      case Kind::INTS: return Ints(proto.ints().begin(), proto.ints().end());
      case Kind::STRINGS: return Names(proto.strings().begin(), proto.strings().end());
      case Kind::TENSOR: return tensor(proto.t());
      case Kind::SPARSE_TENSOR: return tensor(proto.sparse_tensor());
      case Kind::GRAPH: return graph(proto.g());
      case Kind::FLOATS: {
        Reals numbers;
        for (const float number : proto.floats()) numbers.push_back(as_written(number));
        return numbers;
      }
      default: return {};
    }
  }

  GraphNode node(const ::onnx::NodeProto& proto) const {
    const auto version = versions.find(domain_of(proto.domain()));
    GraphNode result{.name = proto.name(),
                     .type = qualified(proto.domain(), proto.op_type()),
                     .overload = has_overloads ? newer_text(proto, kNodeOverload) : "",
                     .version = version == versions.end() ? 0 : version->second,
                     .inputs = {proto.input().begin(), proto.input().end()},
                     .outputs = {proto.output().begin(), proto.output().end()}};
    for (const auto& entry : proto.attribute()) result.attributes[entry.name()] = attribute(entry);
    return result;
  }

  Graph graph(const ::onnx::GraphProto& proto) const {
    Graph result;
    for (const auto& input : proto.input()) result.inputs.push_back(read_input(input));
    for (const auto& initializer : proto.initializer()) result.initializers.push_back(tensor(initializer));
    for (const auto& initializer : proto.sparse_initializer()) result.initializers.push_back(tensor(initializer));
    for (const auto& entry : proto.node()) result.nodes.push_back(node(entry));
    for (const auto& output : proto.output()) {
      result.outputs.push_back(output.name());
      const auto& tensor = output.type().tensor_type();
      if (tensor.has_shape()) result.ranks[output.name()] = tensor.shape().dim_size();
    }
    return result;
  }

  Function function(const ::onnx::FunctionProto& proto) const {
    const Reader inner{owner, path, external_files, with_versions(versions, proto.opset_import()), has_overloads};
    Function result;
    for (const std::string& name : proto.input()) result.body.inputs.push_back({name});
    for (const auto& entry : proto.node()) result.body.nodes.push_back(inner.node(entry));
    result.body.outputs.assign(proto.output().begin(), proto.output().end());
    for (const std::string& bytes : newer_field(proto, kFunctionDefaults)) {
      const auto fallback = std::make_shared<::onnx::AttributeProto>();
      if (!fallback->ParseFromString(bytes)) refuse("the function '{}' has a damaged attribute", proto.name());
      result.defaults[fallback->name()] = Reader{fallback, path, external_files, inner.versions}.attribute(*fallback);
    }
    return result;
  }
};

/// Lets go of a mapped file's pages as they are parsed, since the messages hold copies.
class ReleasingStream final : public pb::io::ZeroCopyInputStream {
 public:
  explicit ReleasingStream(std::string_view bytes)
      : bytes_(bytes), stream_(bytes.data(), static_cast<int>(bytes.size()), kBlock) {}

  bool Next(const void** data, int* size) override {
    // A read maps the pages around it too, so the blocks that are released overlap.
    const int64_t done = stream_.ByteCount();
    const int64_t first = std::max<int64_t>(done - int64_t{2} * kBlock, 0);
    release_pages(bytes_.substr(first, done - first));
    return stream_.Next(data, size);
  }
  void BackUp(int count) override { stream_.BackUp(count); }
  bool Skip(int count) override { return stream_.Skip(count); }
  int64_t ByteCount() const override { return stream_.ByteCount(); }

 private:
  static constexpr int kBlock = 8 << 20;
  std::string_view bytes_;
  pb::io::ArrayInputStream stream_;
};

/// Says why bytes do not parse. A model starts with its IR version, and a cut leaves a field longer than the rest.
[[noreturn]] void refuse_damaged(std::string_view bytes) {
  constexpr uint32_t kIrVersionTag = 8;
  constexpr uint32_t kLengthDelimited = 2;
  if (bytes[0] != kIrVersionTag) refuse("it is not an ONNX model");
  pb::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
  uint64_t number = 0;
  for (uint32_t tag = stream.ReadTag(); tag != 0 && stream.ReadVarint64(&number); tag = stream.ReadTag()) {
    if (tag % 8 != kLengthDelimited) continue;
    const uint64_t end = stream.CurrentPosition() + number;
    if (number > INT_MAX) break;
    if (end > bytes.size()) refuse("it is truncated: it has {} bytes, and needs at least {}", bytes.size(), end);
    stream.Skip(static_cast<int>(number));
  }
  refuse("it is damaged, and does not parse as an ONNX model");
}

}  // namespace

Model read_model(std::string_view bytes, const std::string& path) {
  if (bytes.empty()) refuse("it is empty");
  if (bytes.size() > INT_MAX) refuse("it is past the 2 GiB that an ONNX file can hold");
  refuse_lfs_pointer(bytes, "it");
  const auto proto = std::make_shared<::onnx::ModelProto>();
  ReleasingStream stream(bytes);
  if (!proto->ParseFromZeroCopyStream(&stream)) refuse_damaged(bytes);
  if (!proto->has_graph()) refuse("it has no graph, so it is truncated or not an ONNX model");
  if (proto->opset_import().empty()) refuse("it names no opset, so it is truncated or older than ONNX 1.0");

  Model model;
  Reader reader{proto, path, &model.external_files, with_versions({}, proto->opset_import())};
  Names overloads;
  for (const auto& function : proto->functions()) {
    overloads.push_back(newer_text(function, kFunctionOverload));
    reader.has_overloads |= !overloads.back().empty();
  }
  model.graph = reader.graph(proto->graph());
  for (int i = 0; i < proto->functions_size(); ++i) {
    const auto& function = proto->functions(i);
    model.functions[{qualified(function.domain(), function.name()), overloads[i]}] = reader.function(function);
  }
  return model;
}

}  // namespace tdsl::onnx
