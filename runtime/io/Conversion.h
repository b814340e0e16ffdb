#pragma once

#include "runtime/io/Saver.h"
#include "runtime/io/TensorFile.h"

#include <optional>

namespace tcc {

struct ConversionOptions {
  /// The saver's file.
  std::string output;
  /// A nested entry or a tensor, or empty for the whole file.
  std::string key;
  std::optional<DType> dtype;
  /// Whether a float `dtype` also applies to the integers that come with floats.
  bool castsAll = false;
  bool skipsUnsupported = false;
  Compression compression;
};

/// What the user should know of a conversion.
struct Conversion {
  /// Of what it leaves out.
  std::vector<std::string> omissions;
  /// Of where the new file is not what they might expect.
  std::vector<std::string> changes;
};

/// Gives the tensors of `file` to `saver`, which reads them as it saves. Throws `FileError`.
Conversion prepareConversion(const TensorFile &file, const ConversionOptions &options,
                             Saver &saver);

} // namespace tcc
