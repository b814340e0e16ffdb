#pragma once

#include "compiler/backend/EmittedModel.h"

namespace tcc {

/// The text of the model's self-contained C header.
std::string generateHeader(const EmittedModel &model);

} // namespace tcc
