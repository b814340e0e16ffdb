#include "compiler/import/pt2/NewShapes.h"

using llvm::StringRef;
using tcc::aten::Object;

namespace tcc::pt2 {
namespace {

/// A tensor whose shape is not the recorded one.
struct Change {
  Sizes recorded, actual;

  bool changes(int64_t dim) const { return recorded[dim] != actual[dim]; }
  bool onlyInBatch() const { return recorded.dropFront() == actual.dropFront(); }
};

std::optional<TensorMeta> metaOfFirstArgument(const Node &node, const Graph &graph) {
  const Json *tensor =
      node.inputs->empty() ? nullptr : node.inputs->front()["arg"].find("as_tensor");
  return tensor ? graph.findMeta((*tensor)["name"].asString()) : std::nullopt;
}

std::optional<Change> changeOfFirstArgument(const Node &node, const Graph &graph,
                                            const aten::Arguments &arguments) {
  std::optional<TensorMeta> meta = metaOfFirstArgument(node, graph);
  if (!meta)
    return std::nullopt;
  Sizes actual = arguments.named.front().second.asTensor().sizes();
  require(meta->sizes.size() == actual.size(), "the rank of a tensor changes");
  Change change{actual, actual};
  for (auto [size, recorded] : llvm::zip(meta->sizes, change.recorded))
    if (size.isStatic())
      recorded = size.value;
  return change.recorded == actual ? std::nullopt : std::optional(change);
}

Object *findArgument(aten::Arguments &arguments, llvm::ArrayRef<StringRef> names) {
  for (auto &[name, value] : arguments.named)
    if (llvm::is_contained(names, name))
      return &value;
  return nullptr;
}

/// Scales the first of `sizes` as the batch was scaled, if that leaves a whole number.
bool scaleFirstSize(GraphBuilder &g, Object &sizes, const Change &change) {
  Object::List list = sizes.asList();
  if (!change.onlyInBatch() || list.empty() || change.recorded[0].typical() <= 0)
    return false;
  if (int64_t first = list[0].asInt(); first >= 0) {
    std::optional<Extent> scaled = exactDiv(change.actual[0] * first, change.recorded[0]);
    if (!scaled)
      return false;
    list[0] = aten::objectOf(g, *scaled);
  }
  sizes = list;
  return true;
}

bool isReshape(StringRef op) {
  return llvm::is_contained({"view", "_unsafe_view", "reshape", "view_copy"}, op);
}

/// The ops that take positions or sizes along their argument "dim".
bool cutsAlongDim(StringRef op) {
  return op.contains("split") || op.starts_with("slice") || op.starts_with("select") ||
         llvm::is_contained({"narrow", "unflatten", "unbind", "topk", "index_select", "gather"},
                            op);
}

/// The ops that leave the batch alone, and whose sizes models often compute from the image's.
bool takesImageSizes(StringRef op) {
  return op.contains("pad") || op.contains("unpool") ||
         llvm::is_contained({"roll", "repeat", "col2im", "unfold"}, op);
}

bool fits(GraphBuilder &g, StringRef op, const Change &change, aten::Arguments &arguments) {
  int64_t rank = change.actual.size();
  if (isReshape(op)) {
    Object *sizes = findArgument(arguments, {"size", "shape"});
    return sizes && scaleFirstSize(g, *sizes, change);
  }
  if (op == "expand" || op.starts_with("new_")) {
    Object *sizes = findArgument(arguments, {"size"});
    return sizes && sizes->asList().size() == rank && scaleFirstSize(g, *sizes, change);
  }
  if (cutsAlongDim(op)) {
    const Object *dim = findArgument(arguments, {"dim"}), *end = findArgument(arguments, {"end"});
    const Object *start = findArgument(arguments, {"start"});
    bool takesAll = op == "slice" && (!start || start->isNone() || start->asInt() == 0) &&
                    (!end || end->isNone() || end->asInt() == INT64_MAX);
    return takesAll || !change.changes(wrapDim(dim ? dim->asInt() : op == "topk" ? -1 : 0, rank));
  }
  if (op.contains("index") || op.contains("scatter")) {
    const Object *indices = findArgument(arguments, {"indices"});
    return change.onlyInBatch() && indices && !indices->asList().empty() &&
           indices->asList().front().isNone();
  }
  if (op.contains("upsample")) {
    const Object *size = findArgument(arguments, {"output_size"});
    return change.onlyInBatch() || !size || size->isNone();
  }
  if (const Object *kernel = findArgument(arguments, {"kernel_size"}); kernel && kernel->isList()) {
    // A window as wide as the image is most likely meant to stay so.
    bool isGlobal =
        !kernel->asList().empty() && change.recorded.back() == kernel->asList().back().asInt();
    return change.onlyInBatch() || !isGlobal;
  }
  if (takesImageSizes(op))
    return change.onlyInBatch();
  return !op.starts_with("as_strided");
}

/// A tensor that is repeated for each sample, such as a class token, follows the batch.
void expandToNewBatch(GraphBuilder &g, const NewShapes &shapes, aten::Arguments &arguments) {
  const Object *x = findArgument(arguments, {"self"});
  Object *size = findArgument(arguments, {"size"});
  if (!x || !size)
    return;
  const Sizes &shape = x->asTensor().sizes();
  Object::List sizes = size->asList();
  if (!shape.empty() && shape[0] == 1 && sizes.size() == shape.size() && sizes[0].isInt() &&
      sizes[0].asInt() == shapes.oldBatch) {
    sizes[0] = aten::objectOf(g, shapes.newBatch);
    *size = sizes;
  }
}

} // namespace

void spareDynamicExtents(const Node &node, const Graph &graph, aten::Arguments &arguments) {
  if (!StringRef(node.op).starts_with("aten.squeeze"))
    return;
  std::optional<TensorMeta> meta = metaOfFirstArgument(node, graph);
  if (!meta || meta->sizes.empty())
    return;
  if (!findArgument(arguments, {"dim"}))
    arguments.named.emplace_back("dim", Object::ofInts(identityPermutation(meta->sizes.size())));
  Object &dims = *findArgument(arguments, {"dim"});
  Object::List kept = dims.isList() ? dims.asList() : Object::List{dims};
  llvm::erase_if(kept, [&](const Object &dim) {
    return !meta->sizes[wrapDim(dim.asInt(), meta->sizes.size())].isStatic();
  });
  dims = kept;
}

void adaptToNewShapes(GraphBuilder &g, const NewShapes &shapes, const Node &node,
                      const Graph &graph, aten::Arguments &arguments) {
  std::optional<Change> change = changeOfFirstArgument(node, graph, arguments);
  if (!change && node.op == "aten.expand")
    expandToNewBatch(g, shapes, arguments);
  if (change && !fits(g, StringRef(node.op).split('.').second, *change, arguments))
    throw Error("the op's sizes are fixed for a tensor of shape " + change->recorded.format() +
                ", which is now " + change->actual.format());
}

} // namespace tcc::pt2
