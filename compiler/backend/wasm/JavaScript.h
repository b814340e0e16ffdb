#pragma once

#include "compiler/backend/EmittedModel.h"

namespace tcc {

/// The JSON from which runtime/web/model.mjs learns a module's functions, ports and extents.
std::string describeForJavaScript(const EmittedModel &model);

/// That script, bound to the name of the .wasm file, and its declarations.
std::string generateJavaScript(const EmittedModel &model);
std::string generateTypeScript(const EmittedModel &model);

} // namespace tcc
