// A .pt2 records the shape of every weight and of every result, in JSON.
#include "runtime/io/ModelRewriting.h"
#include "runtime/io/Pt2Weights.h"
#include "runtime/support/Error.h"
#include "runtime/support/Json.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tcc {
namespace {

constexpr std::string_view weightsFolder = "data/weights/";

/// New values for some of a document's numbers.
using Edits = std::map<const Json *, int64_t>;

/// As Python writes it, so that it is read as a float again.
std::string formatFloat(double value) {
  if (!std::isfinite(value))
    return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  const std::string text = formatNumber(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string print(const Json &json, const Edits &edits) {
  std::string items;
  auto add = [&](const std::string &item) { items += (items.empty() ? "" : ", ") + item; };
  if (json.isObject()) {
    for (const auto &[key, value] : json.asObject())
      add(jsonString(key) + ": " + print(value, edits));
    return "{" + items + "}";
  }
  if (json.isArray()) {
    for (const Json &value : json.asArray())
      add(print(value, edits));
    return "[" + items + "]";
  }
  if (json.isInt())
    return std::to_string(edits.contains(&json) ? edits.at(&json) : json.asInt());
  if (json.isNumber())
    return formatFloat(json.asNumber());
  if (json.isString())
    return jsonString(json.asString());
  return json.isNull() ? "null" : json.asBool() ? "true" : "false";
}

/// The tensors that an argument or a result names, alone or in a list.
std::vector<std::string> tensorsIn(const Json &argument) {
  std::vector<std::string> names;
  if (const Json *one = argument.find("as_tensor"))
    names.push_back((*one)["name"].asString());
  if (const Json *several = argument.find("as_tensors"))
    for (const Json &one : several->asArray())
      names.push_back(one["name"].asString());
  return names;
}

/// Sets the extents that are numbers, and makes the tensor dense as far as those reach.
void setShape(const Json &meta, const Extents &shape, Edits &edits) {
  const Json::Array &sizes = meta["sizes"].asArray(), &strides = meta["strides"].asArray();
  if (sizes.size() != shape.size() || strides.size() != shape.size())
    throw Error("its records of the head's shape disagree");
  int64_t stride = 1;
  for (size_t dim = shape.size(); dim-- > 0; stride *= shape[dim]) {
    edits[sizes[dim].find("as_int")] = shape[dim];
    if (stride > 0)
      edits[strides[dim].find("as_int")] = stride;
  }
}

void resizeResult(const Json &meta, ClassCounts classes, Edits &edits) {
  Extents shape;
  for (const Json &size : meta["sizes"].asArray())
    shape.push_back(size.find("as_int") ? size["as_int"].asInt() : 0);
  if (const auto last = std::find(shape.rbegin(), shape.rend(), classes.before);
      last != shape.rend()) {
    *last = classes.after;
    setShape(meta, shape, edits);
  }
}

void resizeGraph(const Json &module, const std::vector<TensorEntry> &head, ClassCounts classes,
                 Edits &edits) {
  const Json &graph = module["graph"], &tensors = graph["tensor_values"];
  std::set<std::string> changed;
  for (const Json &input : module["signature"]["input_specs"].asArray())
    for (const TensorEntry &weight : head)
      if (const Json *parameter = input.find("parameter");
          parameter && (*parameter)["parameter_name"].asString() == weight.name)
        setShape(tensors[*changed.insert((*parameter)["arg"]["name"].asString()).first],
                 weight.shape(), edits);
  for (const Json &node : graph["nodes"].asArray()) {
    bool follows = false;
    for (const Json &input : node["inputs"].asArray())
      for (const std::string &name : tensorsIn(input["arg"]))
        follows |= changed.contains(name);
    for (const Json &output : node["outputs"].asArray())
      for (const std::string &name : follows ? tensorsIn(output) : std::vector<std::string>())
        resizeResult(tensors[*changed.insert(name).first], classes, edits);
  }
}

[[noreturn]] void rejectLayout() {
  throw Error(
      "tcc cannot give a file of this kind or age a new head; write it as ONNX first, with 'tcc "
      "compile MODEL -o MODEL.onnx', and train that");
}

} // namespace

std::map<std::string, Bytes> recordsForNewHead(const ZipArchive &archive,
                                               const std::vector<TensorEntry> &head,
                                               ClassCounts classes) {
  const std::string graphName = findPt2Graph(archive),
                    configName = std::string(weightsFolder) + "model_weights_config.json";
  if (!archive.contains(configName))
    rejectLayout();
  const Json graph = Json::parse(archive.read(graphName).view()),
             config = Json::parse(archive.read(configName).view());
  Edits edits;
  const TensorFile saved = readPt2Weights(archive);
  std::map<std::string, Bytes> records;
  for (const TensorEntry &weight : head) {
    const TensorEntry &old = saved.at(weight.name);
    const Json &payload = config["config"][weight.name];
    auto sharesRecord = [&](const TensorEntry &x) {
      return &x != &old && x.storage == old.storage;
    };
    if (std::ranges::any_of(saved.tensors(), sharesRecord) || old.layout.offset != 0)
      throw Error("the head's " + quote(weight.name) + " shares its memory with another tensor");
    if (payload["use_pickle"].asBool())
      rejectLayout();
    setShape(payload["tensor_meta"], weight.shape(), edits);
    const Tensor values = weight.load().contiguous(old.dtype);
    records[std::string(weightsFolder) + payload["path_name"].asString()] =
        Bytes::copyOf({values.data(), size_t(values.byteSize())});
  }
  resizeGraph(graph["graph_module"], head, classes, edits);
  records[graphName] = Bytes::copyOf(print(graph, edits));
  records[configName] = Bytes::copyOf(print(config, edits));
  return records;
}

} // namespace tcc
