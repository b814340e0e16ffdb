#pragma once

#include "runtime/model/Model.h"

namespace tcc {

/// A compiled model as a function from tokens to the scores of the next one. Failures throw
/// `Error`.
class Decoder {
public:
  /// Finds the entry points and what each input is for, or says why the model is no decoder.
  explicit Decoder(const Model &any);

  /// With a copy of the state.
  Decoder clone(const tcc_instance_options *options) const;

  int64_t vocabulary() const { return shapeOf(model.outputs().front()).back(); }
  /// Zero if it is unknown.
  int64_t capacity() const { return model.calls.state()->capacity; }

  /// Reads the first of `tokens`, as many as suit one call, which follow `position` others. Returns
  /// how many those were.
  int64_t readSome(std::span<const int64_t> tokens, int64_t position);
  /// Those that follow the last token read.
  std::span<const float> scores() const { return lastScores; }

  Model model;
  std::optional<Model> encoder;

private:
  enum class Role { Tokens, Positions, Mask };

  void findRoles();

  std::vector<Role> roles;
  int64_t longestPiece = 1;
  std::vector<float> lastScores;
};

} // namespace tcc
