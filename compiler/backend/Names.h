#pragma once

#include <string>
#include <vector>

namespace tcc {

/// Distinct identifiers, valid in C and C++, for the parameters that these ports become.
std::vector<std::string> parameterNames(const std::vector<std::string> &ports);

/// The same for extents, which `run` takes beside those ports.
std::vector<std::string> extentParameterNames(const std::vector<std::string> &extents,
                                              std::vector<std::string> ports);

bool isIdentifier(const std::string &text);

/// `text` made harmless inside a C comment.
std::string commentText(const std::string &text);

} // namespace tcc
