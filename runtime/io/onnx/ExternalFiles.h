#pragma once

#include <string>
#include <string_view>

namespace tcc::onnx {

/// The real path of the data file that `model` calls `location`. Throws `Error` if there is none,
/// or if it lies elsewhere than the model's own files can.
std::string resolveExternal(const std::string &model, std::string_view location);

} // namespace tcc::onnx
