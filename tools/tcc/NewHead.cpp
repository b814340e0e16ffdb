#include "tools/tcc/NewHead.h"

#include "compiler/driver/Driver.h"
#include "runtime/datasets/DatasetFiles.h"
#include "runtime/io/ModelRewriting.h"
#include "runtime/module/Module.h"
#include "tools/tcc/ModelOptions.h"

#include <cmath>

namespace tcc {
namespace {

/// More is a label that was meant as something else.
constexpr int64_t mostClasses = 1'000'000;

/// As PyTorch starts a linear layer.
Tensor drawWeights(Extents shape, int64_t features, uint64_t &seed) {
  std::vector<double> values(elementCount(shape));
  for (double &value : values)
    value = (double(nextRandom(seed) >> 11) * 0x1p-52 - 1) / std::sqrt(features);
  return Tensor::copyOf(DType::F64, std::move(shape), values.data());
}

} // namespace

void writeWithNewHead(const Arguments &arguments, uint64_t seed, const std::string &path) {
  const std::string &model = arguments.operands()[0], &input = arguments.operands()[1];
  const InputFile original = InputFile::open(model);
  if (isCompiled(original, arguments) || arguments.has("--original") ||
      arguments.has("--weights") || arguments.has("--output-layer"))
    throw UsageError("--new-head needs a model file, and does not go with --original, --weights or "
                     "--output-layer");
  const int64_t classes = countClasses(input, arguments.value("--labels"),
                                       arguments.value("--classes"), arguments.has("--one-based"));
  if (classes < 2 || classes > mostClasses)
    throw FileError(input, "a new head needs 2 to " + std::to_string(mostClasses) +
                               " classes, but the labels have " + std::to_string(classes));
  const Head head = findHead(model, readCompileOptions(arguments, {.evaluate = true}).source);
  ModelChanges changes{.classes = ClassCounts{head.classes, classes}};
  for (Head::Weight weight : head.weights) {
    weight.shape[weight.classDim] = classes;
    changes.weights.push_back(
        TensorEntry::of(weight.name, drawWeights(weight.shape, head.features, seed)));
  }
  rewriteModel(original, changes, path);
}

} // namespace tcc
