#pragma once

#include "compiler/backend/EmittedModel.h"

namespace tcc {

class JsonWriter;

void writePorts(JsonWriter &json, std::string_view key, const std::vector<Port> &ports);

/// The JSON that a compiled model carries for `tcc inspect`.
std::string generateSummary(const EmittedModel &model);

} // namespace tcc
