#include "runtime/generate/Decoder.h"

#include "runtime/storage/Cast.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <numeric>

namespace tcc {
namespace {

/// A longer piece of a prompt would be no faster, and would need more memory.
constexpr int64_t mostTokensAtOnce = 256;
/// For a model that gives the scores of every position.
constexpr int64_t mostScoresAtOnce = 1 << 22;

[[noreturn]] void refuse(const std::string &reason) {
  throw Error("the model is no decoder: " + reason);
}

std::optional<Model> findEntry(const Model &model, const std::string &name) {
  for (const ModelCalls &entry : model.calls.entries())
    if (entry.entryName() == name)
      return model.entry(name);
  return std::nullopt;
}

bool isRowOfIntegers(const tcc_port &port) {
  return !isFloat(dtypeOf(port)) && (port.rank == 1 || (port.rank == 2 && port.shape[0] == 1));
}

} // namespace

Decoder::Decoder(const Model &any)
    : model(findEntry(any, "decode").value_or(any)), encoder(findEntry(any, "encode")) {
  if (model.inputs().empty() || model.outputs().empty() || !isRowOfIntegers(model.inputs()[0]))
    refuse("its first input must be one row of token ids");
  const tcc_port &scores = model.outputs().front();
  std::span<const tcc_dimension> dimensions = model.calls.outputDimensions(0);
  if (!isFloat(dtypeOf(scores)) || scores.rank < 1 || vocabulary() < 1 ||
      (!dimensions.empty() && !dimensions.back().is_fixed))
    refuse("its first output must end with a score for each token of the vocabulary");
  if (!model.calls.state())
    refuse("it keeps no state; compile it with --keep-state, or tie its cache with --state");
  if (encoder && encoder->inputs().size() != 1)
    refuse("its entry point 'encode' must take one input");
  findRoles();

  if (model.calls.extents().size() > 1)
    refuse("only the number of tokens may vary; fix its other extents with --input-shape");
  if (model.calls.extents().empty() ? shapeOf(model.inputs()[0]).back() != 1
                                    : model.calls.extents()[0].min > 1)
    refuse("it cannot take one token at a time");
  if (!model.calls.extents().empty())
    longestPiece = std::min(model.calls.extents()[0].max, mostTokensAtOnce);
  if (!std::ranges::all_of(dimensions, &tcc_dimension::is_fixed))
    longestPiece = std::clamp<int64_t>(mostScoresAtOnce / vocabulary(), 1, longestPiece);
}

Decoder Decoder::clone(const tcc_instance_options *options) const {
  Decoder copy(model.clone(options));
  copy.lastScores = lastScores;
  return copy;
}

void Decoder::findRoles() {
  roles = {Role::Tokens};
  for (const tcc_port &port : model.inputs().subspan(1)) {
    std::string_view name = port.name;
    bool isMask = name.find("mask") != name.npos;
    bool isPositions = name.find("pos") != name.npos || model.inputs().size() == 2;
    if (!isRowOfIntegers(port) || !(isMask || isPositions))
      refuse("its input " + quote(name) + " is neither a row of positions nor a mask");
    roles.push_back(isMask ? Role::Mask : Role::Positions);
  }
}

int64_t Decoder::readSome(std::span<const int64_t> tokens, int64_t position) {
  int64_t count = std::min(std::ssize(tokens), longestPiece);
  // An export may rule out some lengths.
  while (count > 1 && !model.calls.accepts({count}))
    --count;
  CallShapes call = model.shapesAt({count});
  std::vector<Tensor> inputs;
  for (Role role : roles) {
    size_t index = inputs.size();
    Tensor &input = inputs.emplace_back(
        Tensor::uninitialized(dtypeOf(model.inputs()[index]), call.inputs[index]));
    std::vector<int64_t> values(input.size());
    if (role == Role::Tokens && input.size() != count)
      refuse("its first input must be one row of token ids");
    if (role == Role::Tokens)
      std::ranges::copy(tokens.first(count), values.begin());
    else if (role == Role::Positions)
      std::iota(values.begin(), values.end(), position);
    else
      std::fill_n(values.begin(), std::min(input.size(), position + count), 1);
    input.write(DType::I64, values.data());
  }
  Tensor all = model.run(inputs).front();
  lastScores.resize(vocabulary());
  castElements(all.dtype(), all.data() + all.byteSize() - vocabulary() * elementSize(all.dtype()),
               DType::F32, lastScores.data(), vocabulary());
  return count;
}

} // namespace tcc
