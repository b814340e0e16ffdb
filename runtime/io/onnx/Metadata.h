#pragma once

// The pairs of texts in a ModelProto's `metadata_props`.

#include <string>
#include <string_view>

namespace tcc::onnx {

/// Empty if the model has none. Throws `Error`.
std::string findMetadata(std::string_view model, std::string_view key);

/// The model, or some of its fields, with that key set. An empty value removes it.
std::string withMetadata(std::string_view model, std::string_view key, std::string_view value);

} // namespace tcc::onnx
