#include "runtime/training/Objective.h"

#include "runtime/training/Probabilities.h"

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

/// The cross-entropy of what a softmax gave.
Loss lossOfDistributions(const Tensor &output, const Tensor &target, double smoothing) {
  constexpr double smallest = 1e-30;
  std::vector<double> logs = doublesOf(output);
  for (double &value : logs)
    value = std::log(std::max(value, smallest));
  Loss loss = computeLoss(LossKind::Nll, Tensor::copyOf(DType::F64, output.shape(), logs.data()),
                          target, smoothing);
  auto *gradient = reinterpret_cast<float *>(loss.gradient.data());
  for (size_t i = 0; i < logs.size(); ++i)
    gradient[i] *= std::exp(-logs[i]);
  return loss;
}

} // namespace

Objective::Objective(const Extents &resultShape, Labels given, const LabelOptions &options)
    : resultShape(resultShape), labels(std::move(given)), options(options),
      isExplicit(options.loss), base(labels.fromNames ? 0 : options.firstClass) {
  inSource(labels.source, [&] {
    findClassAxis();
    // A lone output's label may be one of two classes.
    if (!isNumbered && classes > 1)
      base = 0;
    chooseLoss();
    if (!isNumbered && !isBinaryLoss())
      base = 0;
    checkLabels();
  });
}

Objective Objective::withLabels(Labels other) const {
  LabelOptions settled = options;
  settled.loss = loss;
  settled.smoothing = 0;
  Objective objective(resultShape, std::move(other), settled);
  objective.isExplicit = isExplicit;
  return objective;
}

void Objective::findClassAxis() {
  const Extents result = withoutOnes(resultShape);
  const int64_t size = elementCount(result);
  isNumbered = !fitsShape(labels.shape, result);
  if (size > 0 && (!isNumbered || (size > 1 && fitsShape(labels.shape, rowShape(result))))) {
    classes = result.empty() ? 1 : result.front();
    inner = size / classes;
  } else if (size > 1 && fitsShape(labels.shape, {result.begin(), result.end() - 1})) {
    classes = result.back();
    outer = size / classes;
  } else {
    throw Error("each label is " + formatShape(labels.shape) + ", but the model gives " +
                formatShape(resultShape) +
                " for a sample; give class numbers, or values in the shape of that output");
  }
}

void Objective::chooseLoss() {
  if (!options.loss && !options.inspectsValues && !isNumbered && !isFloat(labels.dtype))
    throw Error("the labels are whole numbers in the shape of the output; say what they mean with "
                "loss='bce_with_logits', 'bce', 'cross_entropy' or 'mse'");
  bool isBinary = !isNumbered && options.inspectsValues;
  isOneHot = isBinary && classes > 1 && inner == 1;
  for (int64_t sample = 0; sample < labels.rows.count && isBinary; ++sample) {
    const std::vector<double> values = readLabels({&sample, 1});
    const size_t ones = std::ranges::count(values, 1);
    isBinary = ones + std::ranges::count(values, 0) == values.size();
    isOneHot &= isBinary && ones == 1;
  }
  loss = options.loss.value_or(isNumbered || isOneHot ? LossKind::CrossEntropy
                               : isBinary             ? LossKind::Bce
                                                      : LossKind::Mse);
  if (options.smoothing != 0 && !isClassLoss())
    throw Error(options.wording->option("label_smoothing") +
                " needs the loss cross_entropy or nll");
  if (isClassLoss() && classes == 1)
    throw Error("the model gives one score for a sample, and so needs " +
                options.wording->option("loss") + " bce or mse");
}

std::optional<BadLabel::Problem> Objective::findProblem(double value) const {
  using enum BadLabel::Problem;
  if (!std::isfinite(value))
    return NotFinite;
  if (!isNumbered) {
    const bool needsProbability = isBinaryLoss() || isClassLoss();
    return needsProbability && (value < 0 || value > 1) ? std::optional(NoProbability)
                                                        : std::nullopt;
  }
  if (value != std::floor(value))
    return NotWhole;
  const bool isIgnored = value + base == ignoredClass && outer * inner > 1 && isClassLoss();
  return !isIgnored && (value < 0 || value >= classes) ? std::optional(NoSuchClass) : std::nullopt;
}

void Objective::checkLabels() const {
  for (int64_t sample = 0; sample < labels.rows.count; ++sample)
    for (double value : readLabels({&sample, 1}))
      if (const auto problem = findProblem(value))
        throw Error(options.wording->describe(
            BadLabel{.problem = *problem,
                     .sample = sample,
                     .value = value + base,
                     .isClass = isNumbered,
                     .first = base,
                     .last = base + (isNumbered ? classes - 1 : 1),
                     .loss = loss,
                     .suggestsOneBased = value == classes && !base && !labels.fromNames}));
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
  if (output.size() != std::ssize(samples) * elementCount(resultShape))
    throw Error("the model's result for sample " + std::to_string(samples.front()) + " is not " +
                formatShape(resultShape) + ", which the labels are for");
  const int64_t rows = std::ssize(samples) * outer;
  const Extents shape = {rows, classes, inner};
  // Whole numbers, as from argmax, are no scores, and so no loss is chosen for them by their
  // values.
  const bool widens = !isFloat(output.dtype()) && !options.inspectsValues;
  const Tensor used = reshaped(widens ? output.castTo(DType::F64) : output, shape);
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
  Loss result = afterSoftmax ? lossOfDistributions(used, target, options.smoothing)
                             : computeLoss(loss, used, target, options.smoothing);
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

} // namespace tcc
