#pragma once

#include <string>
#include <vector>

namespace tcc {

/// Distinct identifiers, valid in C and C++, for the parameters that these ports become.
std::vector<std::string> parameterNames(const std::vector<std::string> &ports);

/// `text` made harmless inside a C comment.
std::string commentText(const std::string &text);

} // namespace tcc
