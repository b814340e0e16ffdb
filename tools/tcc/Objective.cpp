#include "tools/tcc/Objective.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tcc {
namespace {

/// As in torch.topk, NaN is the largest; but it is never right.
int64_t rankOf(std::span<const double> scores, int64_t wanted) {
  if (std::isnan(scores[wanted]))
    return INT64_MAX;
  int64_t rank = 0;
  for (int64_t c = 0; c < std::ssize(scores); ++c)
    rank += c < wanted ? !(scores[c] < scores[wanted]) : !(scores[c] <= scores[wanted]);
  return rank;
}

void tally(Scores &scores, int64_t classes, int64_t wanted, int64_t rank) {
  scores.byClass.resize(classes);
  for (Scores::Tally *each : {&scores.top1, &scores.top5, &scores.byClass[wanted]}) {
    each->count += 1;
    each->correct += rank < (each == &scores.top5 ? 5 : 1);
  }
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

void applySoftmax(std::vector<double> &scores) {
  const double most = std::ranges::max(scores);
  double total = 0;
  for (double &score : scores)
    total += score = std::exp(score - most);
  for (double &score : scores)
    score /= total;
}

/// The cross-entropy of what a softmax gave.
Loss lossOfDistributions(const Tensor &output, const Tensor &target) {
  constexpr double smallest = 1e-30;
  std::vector<double> logs = doublesOf(output);
  for (double &value : logs)
    value = std::log(std::max(value, smallest));
  Loss loss =
      computeLoss(LossKind::Nll, Tensor::copyOf(DType::F64, output.shape(), logs.data()), target);
  auto *gradient = reinterpret_cast<float *>(loss.gradient.data());
  for (size_t i = 0; i < logs.size(); ++i)
    gradient[i] *= std::exp(-logs[i]);
  return loss;
}

} // namespace

Objective::Objective(const Extents &resultShape, const Labels &labels,
                     std::optional<LossKind> asked, int64_t firstClass)
    : isExplicit(asked), labels(labels), base(labels.fromNames ? 0 : firstClass) {
  inFile(labels.source, [&] {
    findClassAxis(resultShape);
    // A lone output's label may be one of two classes.
    if (!isNumbered && classes > 1)
      base = 0;
    chooseLoss(asked);
    if (!isNumbered && !isBinaryLoss())
      base = 0;
    checkLabels();
  });
}

void Objective::findClassAxis(const Extents &resultShape) {
  const Extents result = withoutOnes(resultShape);
  const int64_t size = elementCount(result);
  isNumbered = labels.shape != result;
  const bool fitsRank = size > 0 && (!isNumbered || labels.shape.size() + 1 == result.size());
  if (fitsRank && (!isNumbered || std::ranges::equal(labels.shape, std::span(result).subspan(1)))) {
    classes = result.empty() ? 1 : result.front();
    inner = size / classes;
  } else if (fitsRank && std::equal(labels.shape.begin(), labels.shape.end(), result.begin())) {
    classes = result.back();
    outer = size / classes;
  } else {
    throw Error("each label is " + formatShape(labels.shape) + ", but the model gives " +
                formatShape(resultShape) +
                " for a sample; give class numbers, or values in the shape of that output");
  }
}

void Objective::chooseLoss(std::optional<LossKind> asked) {
  bool isBinary = !isNumbered;
  isOneHot = classes > 1 && inner == 1;
  for (int64_t sample = 0; sample < labels.rows.count && isBinary; ++sample) {
    const std::vector<double> values = readLabels({&sample, 1});
    const size_t ones = std::ranges::count(values, 1);
    isBinary = ones + std::ranges::count(values, 0) == values.size();
    isOneHot &= isBinary && ones == 1;
  }
  loss = asked.value_or(isNumbered || isOneHot ? LossKind::CrossEntropy
                        : isBinary             ? LossKind::Bce
                                               : LossKind::Mse);
  if (isClassLoss() && classes == 1)
    throw Error("the model gives one score for a sample, and so needs --loss bce or mse");
}

void Objective::checkLabels() const {
  for (int64_t sample = 0; sample < labels.rows.count; ++sample) {
    for (double value : readLabels({&sample, 1})) {
      auto reject = [&](const std::string &rule) {
        throw Error("the label at index " + std::to_string(sample) + " is " +
                    formatNumber(value + base) + ", but " + rule);
      };
      const int64_t limit = std::max<int64_t>(classes, 2);
      if (!std::isfinite(value))
        reject("must be a finite number");
      if (isNumbered && value != std::floor(value))
        reject("a class's number is whole");
      if (isNumbered && value + base == ignoredClass && outer * inner > 1 && isClassLoss())
        continue;
      if (isNumbered && (value < 0 || value >= limit))
        reject("the model's classes run from " + std::to_string(base) + " to " +
               std::to_string(limit - 1 + base) +
               (value == limit && !base && !labels.fromNames
                    ? "; if yours start at 1, add --one-based"
                    : ""));
      if (!isNumbered && (isBinaryLoss() || isClassLoss()) && (value < 0 || value > 1))
        reject("this loss takes labels from " + std::to_string(base) + " to " +
               std::to_string(base + 1));
    }
  }
}

std::vector<double> Objective::readLabels(std::span<const int64_t> samples) const {
  std::vector<double> values(samples.size() * labels.rows.rowSize);
  for (size_t i = 0; i < samples.size(); ++i)
    labels.rows.read(samples[i], DType::F64, values.data() + i * labels.rows.rowSize);
  for (double &value : values)
    value -= base;
  return values;
}

bool Objective::holdsDistributions(std::span<const double> outputs) const {
  std::vector<double> sums(outputs.size() / classes);
  for (size_t i = 0; i < outputs.size(); ++i)
    sums[i / inner / classes * inner + i % inner] += std::abs(outputs[i]);
  return std::ranges::min(outputs) >= 0 &&
         std::ranges::all_of(sums, [](double sum) { return std::abs(sum - 1) < 1e-4; });
}

Loss Objective::add(const Tensor &output, std::span<const int64_t> samples, Scores &scores) const {
  const int64_t rows = std::ssize(samples) * outer;
  const Extents shape = {rows, classes, inner};
  const Tensor used(output.storage(), TensorLayout::rowMajor(shape));
  std::vector<double> given = readLabels(samples), targets = given;
  if (isNumbered) {
    targets.assign(used.size(), 0);
    for (int64_t i = 0; i < std::ssize(given); ++i) {
      if (given[i] < 0)
        given[i] = ignoredClass;
      else
        targets[(i / inner * classes + int64_t(given[i])) * inner + i % inner] = 1;
    }
  }
  const Tensor target =
      isNumbered && isClassLoss()
          ? Tensor::copyOf(DType::F64, {rows, inner}, given.data()).castTo(DType::I64)
          : Tensor::copyOf(DType::F64, shape, targets.data());
  const std::vector<double> outputs = doublesOf(used);
  const bool afterSoftmax = isClassLoss() && !isExplicit && holdsDistributions(outputs);
  Loss result = afterSoftmax ? lossOfDistributions(used, target) : computeLoss(loss, used, target);
  scores.lossSum += result.sum;
  scores.lossCount += result.count;
  if (isNumbered || isOneHot || isClassLoss())
    scoreClasses(outputs, targets, isClassLoss() && !afterSoftmax, scores);
  else
    scoreValues(outputs, targets, scores);
  return result;
}

void Objective::scoreClasses(std::span<const double> outputs, std::span<const double> targets,
                             bool needsSoftmax, Scores &scores) const {
  std::vector<double> got(classes), wanted(classes);
  for (int64_t position = 0; position < std::ssize(outputs) / classes; ++position) {
    for (int64_t c = 0; c < classes; ++c) {
      const int64_t at = (position / inner * classes + c) * inner + position % inner;
      got[c] = outputs[at];
      wanted[c] = targets[at];
    }
    const int64_t label = std::ranges::max_element(wanted) - wanted.begin();
    if (wanted[label] == 0)
      continue;
    tally(scores, classes, label, rankOf(got, label));
    if (needsSoftmax)
      applySoftmax(got);
    for (int64_t c = 0; c < classes; ++c)
      scores.errorSum +=
          std::abs((loss == LossKind::BceWithLogits ? sigmoid(got[c]) : got[c]) - wanted[c]);
    scores.errorCount += classes;
  }
}

void Objective::scoreValues(std::span<const double> outputs, std::span<const double> targets,
                            Scores &scores) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const double value = loss == LossKind::BceWithLogits ? sigmoid(outputs[i]) : outputs[i];
    scores.errorSum += std::abs(value - targets[i]);
    scores.errorCount += 1;
    if (const bool label = targets[i] > 0.5; isBinaryLoss())
      tally(scores, 2, label, rankOf(std::array{0.5, value}, label));
  }
}

Option oneBasedOption() { return {"--one-based", "", "class numbers start at 1, not at 0"}; }

std::vector<Option> labelOptions() {
  return {
      {"--labels", "Y", "a tensor file or text: a class, or the output's values, for each sample"},
      {"--loss", "LOSS",
       "cross_entropy, nll, bce, bce_with_logits, mse or l1 (default: as suits the labels)"},
      {"--classes", "FILE", "class names, one per line or as JSON"},
      oneBasedOption()};
}

std::optional<LossKind> readLoss(const Arguments &arguments) {
  if (!arguments.has("--loss"))
    return std::nullopt;
  return LossKind(
      arguments.choice("--loss", {"cross_entropy", "nll", "bce", "bce_with_logits", "mse", "l1"}));
}

bool holdsProbabilities(const Tensor &output) {
  return std::ranges::none_of(doublesOf(output), [](double x) { return x < 0 || x > 1; });
}

} // namespace tcc
