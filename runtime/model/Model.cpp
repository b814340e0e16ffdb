#include "runtime/model/Model.h"

#include "runtime/model/ModelNote.h"
#include "runtime/model/PortShape.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/Text.h"

#include <dlfcn.h>
#include <filesystem>
#include <sys/stat.h>

namespace tcc {
namespace {

/// dlopen returns whatever it has already loaded under a name, even if the file has since been
/// replaced. Spelling the inode's bits as "./" and "/" gives each file at one path its own name.
std::string nameForLoader(const std::string &path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  std::filesystem::path absolute = std::filesystem::absolute(path);
  std::string name = absolute.parent_path().string() + "/";
  for (uint64_t bits = status.st_ino; bits; bits >>= 1)
    name += bits & 1 ? "./" : "/";
  return name + absolute.filename().string();
}

std::string loaderError(const std::string &name) {
  const char *error = dlerror();
  std::string_view text = error ? error : "unknown error";
  return printable(text.starts_with(name + ": ") ? text.substr(name.size() + 2) : text);
}

/// Separate weights stay mapped while any instance lives. An idle one lets others be made after the
/// files are gone. If it cannot be made, they are told where the weights are, or say what is wrong.
std::shared_ptr<void> holdingWeights(const ModelLibrary &library) {
  tcc_instance_options options = {.size = offsetof(tcc_instance_options, workspace), .threads = 1};
  tcc_instance *idle = nullptr;
  if (library.descriptor->create(&options, &idle) != TCC_OK)
    return library.handle;
  return {idle, [library](tcc_instance *instance) { library.descriptor->destroy(instance); }};
}

[[noreturn]] void rejectTensor(const char *role, const tcc_port &port, const std::string &wanted,
                               DType dtype, const Extents &shape) {
  std::string remedy = "convert it to " + std::string(dtypeName(dtypeOf(port)));
  if (dtype == dtypeOf(port))
    remedy = "give it that shape, or compile the model for another with --input-shape";
  throw Error(std::string(role) + " " + quote(port.name) + " must be " + wanted + ", but is " +
              std::string(dtypeName(dtype)) + " " + formatShape(shape) + "; " + remedy);
}

void checkCount(std::span<const tcc_port> ports, size_t given, const char *role) {
  if (given == ports.size())
    return;
  std::string names;
  for (const tcc_port &port : ports)
    names += (names.empty() ? " (" : ", ") + quote(port.name);
  throw Error("the model has " + countedNoun(ports.size(), role) + names +
              (names.empty() ? "" : ")") + ", but got " + std::to_string(given));
}

int64_t batchFrom(const tcc_port &port, const Extents &shape) {
  return port.batched && !shape.empty() ? shape[0] / std::max<int64_t>(port.shape[0], 1) : 1;
}

} // namespace

Extents shapeOf(const tcc_port &port, int64_t batch) {
  Extents shape(port.shape, port.shape + port.rank);
  if (port.batched && __builtin_mul_overflow(shape[0], batch, &shape[0]))
    throw Error("the batch is too large");
  return shape;
}

std::string describePort(const tcc_port &port) {
  return std::string(dtypeName(dtypeOf(port))) + " " + formatPortShape(shapeOf(port), port.batched);
}

ModelLibrary ModelLibrary::load(const std::string &path) {
  ModelNote note = readModelNote(InputFile::open(path));
  if (note.container != ModelNote::Container::SharedLibrary)
    throw FileError(path, "it can be linked into a program, but not loaded; compile the model to a "
                          ".so to run it by path");
  if (!note.isNative)
    throw FileError(path,
                    "the model is compiled for another architecture than this machine's; run "
                    "it there, or compile it without --target",
                    TCC_ERROR_UNSUPPORTED_CPU);
  std::string name = nameForLoader(path);
  void *handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw FileError(path, "cannot load it: " + loaderError(name));
  std::shared_ptr<void> library(handle, dlclose);

  std::string symbol = note.name + "_descriptor";
  auto *describe =
      reinterpret_cast<const tcc_model_descriptor *(*)()>(dlsym(handle, symbol.c_str()));
  if (!describe)
    throw FileError(path, "it does not export " + quote(symbol) + "; compile the model again");
  return inFile(path, [&] {
    ModelLibrary loaded = {of(*describe()).descriptor, library};
    if (Json::parse(note.summary).find("weights_file"))
      loaded.handle = holdingWeights(loaded);
    return loaded;
  });
}

ModelLibrary ModelLibrary::of(const tcc_model_descriptor &descriptor) {
  if (descriptor.abi_version != TCC_MODEL_ABI_VERSION ||
      descriptor.size < offsetof(tcc_model_descriptor, training))
    throw Failure(TCC_ERROR_VERSION, "the model is from another version of tcc; compile it again");
  return {&descriptor, nullptr};
}

const tcc_training_descriptor *ModelLibrary::training() const {
  return descriptor->size > offsetof(tcc_model_descriptor, training) ? descriptor->training
                                                                     : nullptr;
}

Model Model::open(const std::string &path, const tcc_instance_options *options) {
  ModelLibrary library = ModelLibrary::load(path);
  return inFile(path, [&] { return Model(library, options); });
}

Model::Model(const ModelLibrary &library, const tcc_instance_options *options)
    : handle(library.handle), descriptor(library.descriptor) {
  tcc_instance *created = nullptr;
  if (tcc_status status = descriptor->create(options, &created))
    throw Failure(status, printable(descriptor->last_error(nullptr)));
  instance = {created, descriptor->destroy};
}

void Model::checkInput(size_t index, DType dtype, const Extents &shape) const {
  const tcc_port &port = inputs()[index];
  if (dtype != dtypeOf(port) || shape != shapeOf(port, batchFrom(port, shape)))
    rejectTensor("input", port, describePort(port), dtype, shape);
}

int64_t Model::batchOf(const std::vector<Tensor> &tensors) const {
  checkCount(inputs(), tensors.size(), "input");
  const tcc_port *first = nullptr;
  int64_t batch = 1;
  for (size_t i = 0; i < tensors.size(); ++i) {
    checkInput(i, tensors[i].dtype(), tensors[i].shape());
    const tcc_port &port = inputs()[i];
    if (!port.batched)
      continue;
    int64_t own = batchFrom(port, tensors[i].shape());
    if (first && own != batch)
      throw Error("input " + quote(port.name) + " has a batch of " + std::to_string(own) +
                  ", but " + quote(first->name) + " has " + std::to_string(batch) +
                  "; they must be equal");
    first = &port;
    batch = own;
  }
  return batch;
}

Tensor Model::newOutput(size_t index, int64_t batch) const {
  return Tensor::uninitialized(dtypeOf(outputs()[index]), shapeOf(outputs()[index], batch));
}

std::vector<Tensor> Model::run(const std::vector<Tensor> &tensors) {
  int64_t batch = batchOf(tensors);
  std::vector<Tensor> results;
  for (size_t i = 0; i < outputs().size(); ++i)
    results.push_back(newOutput(i, batch));
  run(tensors, results);
  return results;
}

void Model::run(const std::vector<Tensor> &tensors, const std::vector<Tensor> &results) {
  int64_t batch = batchOf(tensors);
  checkCount(outputs(), results.size(), "output");
  std::vector<Tensor> dense;
  for (const Tensor &tensor : tensors)
    dense.push_back(tensor.contiguous());
  for (size_t i = 0; i < results.size(); ++i) {
    const tcc_port &port = outputs()[i];
    Extents shape = shapeOf(port, batch);
    if (results[i].dtype() != dtypeOf(port) || results[i].shape() != shape)
      rejectTensor("output", port, std::string(dtypeName(dtypeOf(port))) + " " + formatShape(shape),
                   results[i].dtype(), results[i].shape());
    dense.push_back(results[i].isContiguous() ? results[i] : newOutput(i, batch));
  }

  std::vector<void *> arrays;
  for (const Tensor &tensor : dense)
    arrays.push_back(tensor.data());
  void *const *outputArrays = arrays.data() + tensors.size();
  run(batch, arrays.data(), outputArrays);
  for (size_t i = 0; i < results.size(); ++i)
    if (!results[i].isContiguous())
      results[i].write(results[i].dtype(), outputArrays[i]);
}

void Model::run(int64_t batch, const void *const *inputArrays, void *const *outputArrays) {
  if (tcc_status status = descriptor->run(instance.get(), batch, inputArrays, outputArrays))
    throw Failure(status, printable(descriptor->last_error(instance.get())));
}

} // namespace tcc
