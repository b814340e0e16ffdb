#pragma once

#include "runtime/module/Loss.h"
#include "tools/tcc/Command.h"
#include "tools/tcc/Labels.h"

namespace tcc {

/// How well outputs have matched their labels.
struct Scores {
  struct Tally {
    int64_t count = 0;
    int64_t correct = 0;

    double accuracy() const { return double(correct) / count; }
  };

  double loss() const { return lossSum / lossCount; }
  double meanAbsoluteError() const { return errorSum / errorCount; }

  double lossSum = 0;
  int64_t lossCount = 0;
  double errorSum = 0;
  int64_t errorCount = 0;
  /// These count nothing unless the labels are classes.
  Tally top1, top5;
  std::vector<Tally> byClass;
};

/// How a model's first output is compared with a set of labels.
class Objective {
public:
  /// Checks every label, and without `loss` chooses the one that suits them. Throws `FileError`.
  Objective(const Extents &resultShape, const Labels &labels, std::optional<LossKind> loss,
            int64_t firstClass);

  /// Adds the first rows of `output`, one for each of `samples`, to `scores`. Returns their loss,
  /// with a gradient in the shape of those rows.
  Loss add(const Tensor &output, std::span<const int64_t> samples, Scores &scores) const;

  LossKind loss = LossKind::CrossEntropy;
  /// Whether `loss` is the user's choice, and so is applied even after a softmax.
  bool isExplicit;

private:
  void findClassAxis(const Extents &result);
  void chooseLoss(std::optional<LossKind> asked);
  void checkLabels() const;
  bool holdsDistributions(std::span<const double> outputs) const;
  std::vector<double> readLabels(std::span<const int64_t> samples) const;
  void scoreClasses(std::span<const double> outputs, std::span<const double> targets,
                    bool needsSoftmax, Scores &scores) const;
  void scoreValues(std::span<const double> outputs, std::span<const double> targets,
                   Scores &scores) const;

  bool isClassLoss() const { return loss == LossKind::CrossEntropy || loss == LossKind::Nll; }
  bool isBinaryLoss() const { return loss == LossKind::Bce || loss == LossKind::BceWithLogits; }

  const Labels &labels;
  /// A sample's output is outer x classes x inner.
  int64_t outer = 1, classes = 1, inner = 1;
  /// Whether a label is a class's number, and not a value for each output.
  bool isNumbered = false;
  bool isOneHot = false;
  /// Subtracted from each label.
  int64_t base;
};

/// --labels, --loss and the options about classes.
std::vector<Option> labelOptions();
Option oneBasedOption();
std::optional<LossKind> readLoss(const Arguments &arguments);

/// Whether no element is below 0 or above 1.
bool holdsProbabilities(const Tensor &output);

} // namespace tcc
