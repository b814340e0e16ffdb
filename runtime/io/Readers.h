#pragma once

#include "runtime/io/TensorFile.h"
#include "runtime/io/TorchPickle.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

/// The readers behind TensorFile::open. Each adds what its input holds to `out`.
namespace tcc {

void readSafetensors(const InputFile &file, TensorFile &out);
void readNpy(const InputFile &file, TensorFile &out);
void readNpz(const InputFile &file, TensorFile &out);
void readFtz(const InputFile &file, TensorFile &out);
void readIdx(const InputFile &file, TensorFile &out);

/// Whether a file that starts with `head` is in MNIST's format, gzipped or not.
bool isIdx(std::string_view head);

/// Names every tensor of a pickle by its path. A pickled module gives its state dict's names.
void flatten(const TorchPickle &pickle, TensorFile &out);

/// Calls `body`, and says in any Error from it which tensor was being described.
template <typename Body>
auto inTensor(std::string_view name, const Body &body) {
  try {
    return body();
  } catch (const FileError &) {
    throw;
  } catch (const Error &error) {
    throw Error("the tensor " + quote(name) + ": " + error.what());
  }
}

} // namespace tcc
