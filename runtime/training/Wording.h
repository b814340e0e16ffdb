#pragma once

#include "runtime/module/Loss.h"

namespace tcc {

struct BadLabel {
  enum class Problem { NotFinite, NotWhole, NoSuchClass, NoProbability };

  Problem problem;
  int64_t sample;
  double value;
  /// Whether labels are the numbers of classes.
  bool isClass;
  /// The range of the classes, or else of the values that `loss` takes.
  int64_t first, last;
  LossKind loss;
  /// Whether numbering the classes from 1 would make it the last of them.
  bool suggestsOneBased;
};

/// Something that training has made NaN or infinite.
struct Divergence {
  /// "the loss", or the quoted name of a weight.
  std::string what;
  double value;
  bool wasStepTaken;
  /// Counted from 1.
  int64_t epoch, epochs;
  /// How many samples of the epoch came before.
  int64_t position;
};

/// The messages that speak of a caller's options. These suit C and Python, and the commands have
/// their own.
class Wording {
public:
  virtual ~Wording() = default;

  static const Wording &ofLibrary();

  /// What the caller calls an option such as "batch_size".
  virtual std::string option(std::string_view name) const { return std::string(name); }
  virtual std::string describe(const BadLabel &label) const;
  virtual std::string describe(const Divergence &divergence) const;
};

/// In the order of `LossKind`.
const std::vector<std::string_view> &lossNames();

} // namespace tcc
