#include "compiler/import/onnx/OpTable.h"

#include "compiler/import/onnx/OpList.h"

namespace tcc {
namespace onnx {

OpTable::OpTable() {
  const std::pair<const char *, void (*)(OpTable &)> families[] = {
      {"Activations", addActivationOps},
      {"Arithmetic and logic", addArithmeticOps},
      {"Attention", addAttentionOps},
      {"Attention", addRotaryOps},
      {"Constants and casts", addConstantOps},
      {"Control flow", addControlOps},
      {"ONNX Runtime's fused ops", addContribOps},
      {"Detection", addDetectionOps},
      {"Indexing", addIndexOps},
      {"Indexing", addSelectionOps},
      {"Matrix products", addProductOps},
      {"Losses", addLossOps},
      {"Normalization", addNormOps},
      {"Quantization", addQuantizationOps},
      {"Quantization", addBlockOps},
      {"Random numbers", addRandomOps},
      {"Recurrent layers", addRecurrentOps},
      {"Reductions", addReduceOps},
      {"Resampling", addResamplingOps},
      {"Sequences and optionals", addSequenceOps},
      {"Shapes", addShapeOps},
      {"Signals", addSignalOps},
      {"Slicing and joining", addSliceOps},
      {"Convolutions and pools", addWindowOps},
  };
  for (auto [title, addOps] : families) {
    currentFamily = title;
    addOps(*this);
  }
}

const OpTable &OpTable::get() {
  static const OpTable table;
  return table;
}

void OpTable::add(const std::string &op, int64_t sinceOpset, Handler handler) {
  entries[op].family = currentFamily;
  [[maybe_unused]] bool isNew = entries[op].handlers.emplace(sinceOpset, std::move(handler)).second;
  assert(isNew && "an op has two handlers for one opset");
}

const OpTable::Handler *OpTable::find(const std::string &op, int64_t opset) const {
  auto entry = entries.find(op);
  if (entry == entries.end())
    return nullptr;
  auto later = entry->second.handlers.upper_bound(opset);
  return later == entry->second.handlers.begin() ? nullptr : &std::prev(later)->second;
}

std::map<std::string, std::vector<std::string>> OpTable::namesByFamily() const {
  std::map<std::string, std::vector<std::string>> names;
  for (const auto &[op, entry] : entries)
    names[entry.family].push_back(op);
  return names;
}

} // namespace onnx

std::map<std::string, std::vector<std::string>> onnxOpsByFamily() {
  return onnx::OpTable::get().namesByFamily();
}

} // namespace tcc
