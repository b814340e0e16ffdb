#pragma once

#include "runtime/training/Dataset.h"
#include "runtime/training/Scores.h"
#include "runtime/training/Wording.h"

namespace tcc {

/// How labels are to be understood.
struct LabelOptions {
  /// Without one, the loss is chosen to suit the labels.
  std::optional<LossKind> loss;
  int64_t firstClass = 0;
  /// Whether values count, and not only shapes: labels may turn out to be one-hot or binary, and
  /// the outputs for binary cross-entropy to be logits.
  bool inspectsValues = true;
  const Wording *wording = &Wording::ofLibrary();
  /// See `computeLoss`.
  double smoothing = 0;
};

/// How a model's output is compared with a set of labels.
class Objective {
public:
  /// Checks every label, and chooses the loss. Throws `Error`.
  Objective(const Extents &resultShape, Labels labels, const LabelOptions &options);

  /// The same comparison, for labels that are not trained on, and so are not smoothed.
  Objective withLabels(Labels other) const;

  /// Adds `output`, which has a row for each of `samples`, to `scores`. Returns their loss, with a
  /// gradient that has as many elements.
  Loss add(const Tensor &output, std::span<const int64_t> samples, Scores &scores) const;

  /// Whether the outputs may yet turn out to be logits, and `loss` then has to change.
  bool mayTakeLogits() const { return loss == LossKind::Bce && options.inspectsValues; }

  /// The label of the class that `Scores::byClass` starts with.
  int64_t firstClass() const { return base; }

  LossKind loss = LossKind::CrossEntropy;

private:
  void findClassAxis();
  void chooseLoss();
  void checkLabels() const;
  std::optional<BadLabel::Problem> findProblem(double value) const;
  bool holdsDistributions(std::span<const double> outputs) const;
  std::vector<double> readLabels(std::span<const int64_t> samples) const;
  void scoreClasses(std::span<const double> outputs, std::span<const double> targets,
                    bool needsSoftmax, Scores &scores) const;
  void scoreValues(std::span<const double> outputs, std::span<const double> targets,
                   Scores &scores) const;

  bool isClassLoss() const { return loss == LossKind::CrossEntropy || loss == LossKind::Nll; }
  bool isBinaryLoss() const { return loss == LossKind::Bce || loss == LossKind::BceWithLogits; }

  Extents resultShape;
  Labels labels;
  LabelOptions options;
  /// Whether `loss` is the user's choice, and so is applied even after a softmax.
  bool isExplicit;
  /// A sample's output is outer x classes x inner.
  int64_t outer = 1, classes = 1, inner = 1;
  /// Whether a label is a class's number, and not a value for each output.
  bool isNumbered = false;
  bool isOneHot = false;
  /// Subtracted from each label.
  int64_t base;
};

} // namespace tcc
