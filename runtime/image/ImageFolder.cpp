#include "runtime/image/ImageFolder.h"

#include "runtime/image/Image.h"
#include "runtime/support/Failure.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace tcc {

namespace fs = std::filesystem;

bool isNamedAsImage(const std::string &path) {
  constexpr std::array extensions = {".jpg", ".jpeg", ".png", ".avif", ".bmp",
                                     ".gif", ".heic", ".tif", ".tiff", ".webp"};
  std::string extension = fs::path(path).extension();
  for (char &letter : extension)
    letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return std::ranges::find(extensions, extension) != extensions.end();
}

std::vector<std::string> listSampleFiles(const std::string &path, ImagesBy recognition) {
  std::error_code error;
  if (!fs::is_directory(path, error))
    return {path};

  std::vector<std::string> files;
  for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    std::error_code ignored;
    if (at->path().filename().string().starts_with('.'))
      at.disable_recursion_pending();
    else if (at->is_regular_file(ignored) &&
             (isNamedAsImage(at->path()) ||
              (recognition == ImagesBy::NameOrContent && isJpegOrPng(InputFile::open(at->path())))))
      files.push_back(at->path());
  }
  if (error)
    throw FileError(path, "cannot list the folder: " + error.message());
  if (files.empty())
    throw FileError(path, "the folder holds no JPEG or PNG images");
  std::ranges::sort(files);
  return files;
}

} // namespace tcc
