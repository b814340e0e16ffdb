#include "compiler/import/pt2/StandIns.h"

#include "runtime/io/Pt2Weights.h"

using tcc::aten::Object;

namespace tcc::pt2 {
namespace {

/// For a number or extent that the file has no example of. Zero and one are special to many ops.
constexpr int64_t someNumber = 2;

Shape exampleShape(const TensorMeta &recorded) {
  return llvm::to_vector<6>(llvm::map_range(recorded.sizes, [](const RecordedExtent &size) {
    return size.value < 0 ? someNumber : size.value;
  }));
}

} // namespace

void StandIns::learn(const TensorMeta &recorded, const Sizes &shape) {
  for (auto [size, extent] : llvm::zip(recorded.sizes, shape))
    if (!size.isStatic())
      extentOfFormula.try_emplace(size.formula, extent);
}

std::optional<Sizes> StandIns::shapeOf(const TensorMeta &recorded) const {
  Sizes shape;
  for (const RecordedExtent &size : recorded.sizes) {
    auto known = extentOfFormula.find(size.formula);
    shape.push_back(size.isStatic()                  ? size.value
                    : known != extentOfFormula.end() ? known->second
                                                     : -1);
  }
  if (!recordsHold || llvm::any_of(shape, [](Extent extent) { return extent.typical() < 0; }))
    return std::nullopt;
  return shape;
}

void StandIns::define(Scope &scope, const std::string &name, bool dependsOnData) {
  std::optional<TensorMeta> recorded = scope.graph.findMeta(name);
  if (!recorded) {
    scope.define(name, someNumber);
    return scope.markAsGuess(name);
  }
  std::optional<DType> dtype = decodePt2Type(recorded->typeCode).dtype;
  std::optional<Sizes> shape = shapeOf(*recorded);
  mlir::Value value =
      g.standIn(shape.value_or(exampleShape(*recorded)), dtype.value_or(DType::F32), dependsOnData);
  scope.define(name, aten::Tensor(g, value, recorded->order()));
  if (!dtype || !shape || !dependsOnData)
    scope.markAsGuess(name);
}

void StandIns::define(Scope &scope, const Json &argument, bool dependsOnData) {
  forEachName(argument, [&](const std::string &name) { define(scope, name, dependsOnData); });
}

void StandIns::defineAsExample(Scope &scope, const std::string &name) {
  if (std::optional<TensorMeta> recorded = scope.graph.findMeta(name))
    learn(*recorded, exampleShape(*recorded));
  define(scope, name, /*dependsOnData=*/true);
}

void StandIns::doubt(Scope &scope, const Json &argument) {
  forEachName(argument, [&](const std::string &name) {
    std::optional<TensorMeta> recorded = scope.graph.findMeta(name);
    const Object *value = scope.find(name);
    if (recorded && value && value->isTensor() && shapeOf(*recorded) &&
        !g.tryEvaluate(value->asTensor().read()))
      define(scope, name, /*dependsOnData=*/true);
    else
      scope.markAsGuess(name);
  });
}

bool StandIns::dependsOnData(const Scope &scope, const Json &argument) {
  bool depends = false;
  forEachName(argument, [&](const std::string &name) {
    const Object *value = scope.find(name);
    depends = depends || (value && value->isTensor() && !g.tryEvaluate(value->asTensor().read()));
  });
  return depends;
}

} // namespace tcc::pt2
