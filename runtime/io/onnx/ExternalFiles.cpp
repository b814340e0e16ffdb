#include "runtime/io/onnx/ExternalFiles.h"

#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <filesystem>

namespace tcc::onnx {
namespace {

namespace fs = std::filesystem;

bool isWithin(const fs::path &path, const fs::path &folder) {
  return !folder.empty() &&
         std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
             folder.end();
}

/// The Hugging Face cache keeps a model in CACHE/REPOSITORY/snapshots/REVISION, as links to
/// REPOSITORY/blobs/HASH. That is the file, or a link to CACHE/blobs/HA/HASH, which repositories
/// share. Both paths are real ones, so a link among those folders leads to no match.
bool isBlobOfCache(const fs::path &file, const fs::path &modelFolder) {
  std::string hash = file.filename();
  if (hash.find_first_not_of("0123456789abcdefABCDEF") != hash.npos)
    return false;
  for (fs::path folder = modelFolder; folder.has_relative_path(); folder = folder.parent_path()) {
    fs::path snapshots = folder.parent_path(), repository = snapshots.parent_path();
    if (snapshots.filename() == "snapshots" &&
        (file == repository / "blobs" / hash ||
         file == repository.parent_path() / "blobs" / hash.substr(0, 2) / hash))
      return true;
  }
  return false;
}

} // namespace

std::string resolveExternal(const std::string &model, std::string_view location) {
  if (location.empty())
    throw Error("its external data has no location");
  std::string path = pathBeside(model, location);
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  if (error)
    throw Error("its data is in " + quote(location) + ", which cannot be opened (" +
                error.message() + "); keep that file beside the model");
  fs::path named = fs::absolute(model, error), folder = fs::canonical(named.parent_path(), error);
  // The model may itself be a link, and then the folder that it really lies in is its own too.
  if (!isWithin(real, folder) && !isWithin(real, fs::canonical(named, error).parent_path()) &&
      !isBlobOfCache(real, folder))
    throw Error("its data is in " + quote(location) +
                ", a link that leads out of the model's folder; put the file itself there");
  if (!fs::is_regular_file(real, error))
    throw Error("its data is in " + quote(location) + ", which is not a regular file");
  return real;
}

} // namespace tcc::onnx
