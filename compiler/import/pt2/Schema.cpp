#include "compiler/import/pt2/Schema.h"

#include "compiler/import/Problems.h"
#include "dialect/Layout.h"
#include "runtime/io/Pt2Weights.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace tcc::pt2 {
namespace {

const std::pair<std::string, Json> &onlyMember(const Json &object) {
  if (object.asObject().size() != 1)
    throw Error("the graph is damaged, or from before PyTorch 2.3; export the model again");
  return object.asObject().front();
}

std::vector<RecordedExtent> parseExtents(const Json &list) {
  std::vector<RecordedExtent> extents;
  for (const Json &entry : list.asArray()) {
    Tagged extent(entry);
    if (extent.tag == "as_int") {
      extents.push_back({extent.value.asInt()});
      continue;
    }
    const Json *hint = extent.value.find("hint");
    hint = hint ? hint->find("as_int") : nullptr;
    StringRef formula = extent.value["expr_str"].asString();
    // A symbol that tracing pinned down is written as a formula all the same.
    bool isFixed = hint && formula.starts_with("Integer(");
    extents.push_back({hint ? hint->asInt() : -1, isFixed ? "" : formula.str()});
  }
  return extents;
}

/// Each entry is "key,path,class". The key of a module's second call ends in "@1".
std::vector<ModuleCall> parseCalls(StringRef stack) {
  std::vector<ModuleCall> calls;
  if (stack.empty() || stack.starts_with("_empty_nn_module_stack"))
    return calls;
  for (StringRef entry : llvm::split(stack, ';')) {
    auto [key, rest] = entry.split(',');
    calls.push_back({key.str(), rest.split(',').first.str()});
  }
  return calls;
}

} // namespace

Tagged::Tagged(const Json &object)
    : tag(onlyMember(object).first), value(onlyMember(object).second) {}

void forEachName(const Json &argument, llvm::function_ref<void(const std::string &)> visit) {
  if (argument.isArray()) {
    for (const Json &element : argument.asArray())
      forEachName(element, visit);
  } else if (argument.isObject()) {
    for (const auto &[key, value] : argument.asObject()) {
      if (key == "name" || key == "as_name")
        visit(value.asString());
      else if (key != "as_graph")
        forEachName(value, visit);
    }
  }
}

TensorMeta::TensorMeta(const Json &meta)
    : typeCode(meta["dtype"].asInt()), sizes(parseExtents(meta["sizes"])),
      strides(parseExtents(meta["strides"])) {}

DType decodeType(int64_t code) {
  Pt2Type type = decodePt2Type(code);
  if (!type.dtype)
    throw DefiniteError("tensors of " + type.name + " are not supported");
  return *type.dtype;
}

bool TensorMeta::allows(const Sizes &shape) const {
  return llvm::equal(sizes, shape, [](const RecordedExtent &recorded, Extent extent) {
    return !recorded.isStatic() || assumeEqual(extent, recorded.value);
  });
}

Shape TensorMeta::order() const {
  Layout layout;
  for (auto [size, stride] : llvm::zip(sizes, strides)) {
    if (size.value < 0 || stride.value < 0)
      return {};
    layout.shape.push_back(size.value);
    layout.strides.push_back(stride.value);
  }
  return layout.order();
}

std::string TensorMeta::format() const {
  auto text = [](const RecordedExtent &size) {
    return size.isStatic() ? std::to_string(size.value) : "?";
  };
  return sizes.empty() ? "scalar" : llvm::join(llvm::map_range(sizes, text), "x");
}

Node::Node(const Json &node)
    : inputs(&node["inputs"].asArray()), outputs(&node["outputs"].asArray()) {
  StringRef target = node["target"].asString();
  if (target.consume_front("torch.ops.") && target.count('.') == 2)
    target = target.rsplit('.').first;
  op = target;

  if (const Json *stack = node["metadata"].find("nn_module_stack"))
    calls = parseCalls(stack->asString());
  if (!calls.empty())
    layer = calls.back().path;
  if (const Json *name = node.find("name"); layer.empty() && name && name->isString())
    layer = name->asString();
  forEachName(node["outputs"], [&](const std::string &name) {
    if (layer.empty())
      layer = name;
  });
}

Graph::Graph(const Json &graph)
    : inputs(&graph["inputs"].asArray()), outputs(&graph["outputs"].asArray()) {
  for (const auto &[name, meta] : graph["tensor_values"].asObject())
    metas[name] = &meta;
  auto noteUse = [&](const std::string &name) { lastUses[name] = nodes.size(); };
  for (const Json &node : graph["nodes"].asArray()) {
    for (const Json &input : node["inputs"].asArray())
      forEachName(input["arg"], noteUse);
    nodes.emplace_back(node);
  }
  forEachName(graph["outputs"], noteUse);
}

std::optional<TensorMeta> Graph::findMeta(StringRef name) const {
  const Json *meta = metas.lookup(name);
  return meta ? std::optional<TensorMeta>(*meta) : std::nullopt;
}

int64_t Graph::lastUse(StringRef name) const {
  auto found = lastUses.find(name);
  return found == lastUses.end() ? -1 : found->second;
}

} // namespace tcc::pt2
