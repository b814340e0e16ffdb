#pragma once

#include <string>
#include <vector>

namespace tcc {

/// Formats that we cannot read count too, so that they are reported and not passed over.
bool isNamedAsImage(const std::string &path);

enum class ImagesBy { Name, NameOrContent };

/// `path` itself, or the images in and below the folder that it is, sorted. Hidden files are left
/// out.
std::vector<std::string> listSampleFiles(const std::string &path,
                                         ImagesBy recognition = ImagesBy::NameOrContent);

} // namespace tcc
