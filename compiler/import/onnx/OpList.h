#pragma once

#include <map>
#include <string>
#include <vector>

namespace tcc {

/// The names of the ONNX ops that can be imported, under the titles of their families.
std::map<std::string, std::vector<std::string>> onnxOpsByFamily();

} // namespace tcc
