#pragma once

#include "compiler/backend/EmittedModel.h"

namespace tcc {

class JsonWriter;

/// "from 32 to 2048, typically 512".
std::string describeRange(const Symbol &symbol);

/// A port with its formulas as text, which is all that a compiled model keeps of them.
struct PortText {
  std::string name;
  DType dtype;
  std::vector<int64_t> shape;
  bool batched;
  /// Empty if the shape is fixed, or only the batch varies.
  std::vector<std::string> sizes;

  static PortText of(const Port &port);
  static std::vector<PortText> of(const std::vector<Port> &ports);
  std::string formatShape() const;
};

void writePorts(JsonWriter &json, std::string_view key, const std::vector<PortText> &ports);

/// Writes nothing for fixed shapes.
void writeExtents(JsonWriter &json, const OpenExtents &extents);

/// The JSON that a compiled model carries for `tcc inspect`.
std::string generateSummary(const EmittedModel &model);

} // namespace tcc
