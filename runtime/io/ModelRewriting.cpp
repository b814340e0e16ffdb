#include "runtime/io/ModelRewriting.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

namespace tcc {

void rewriteModel(const InputFile &original, const ModelChanges &changes, const std::string &path) {
  inFile(original.name(), [&] {
    const FileFormat format = detectFormat(original);
    if (format == FileFormat::Pt2 || format == FileFormat::TorchScript)
      rewriteTorchModel(original, changes, path);
    else if (format == FileFormat::Onnx)
      rewriteOnnxModel(original, changes, path);
    else
      rejectFormat(original, format, "a .pt2, TorchScript or ONNX model");
  });
}

void checkReplaceable(const TensorEntry &weight, const Extents *shapeInFile) {
  if (!shapeInFile || *shapeInFile != weight.shape())
    throw Error("it has no tensor " + quote(weight.name) + " of shape " +
                formatShape(weight.shape()) + "; give the file that the model was compiled from");
}

} // namespace tcc
