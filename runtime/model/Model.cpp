#include "runtime/model/Model.h"

#include "runtime/model/ModelNote.h"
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

} // namespace

ModelLibrary ModelLibrary::load(const std::string &path) {
  ModelNote note = readModelNote(InputFile::open(path));
  if (note.container != ModelNote::Container::SharedLibrary)
    throw FileError(path, "it can be linked into a program, but not loaded; compile the model to a "
                          ".so to run it by path");
  if (!note.isNative)
    throw FileError(path,
                    "the model is compiled for another architecture or system than this machine's; "
                    "run it there, or compile it without --target",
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
    : calls(*library.descriptor), handle(library.handle) {
  const tcc_model_descriptor *descriptor = library.descriptor;
  tcc_instance *created = nullptr;
  if (tcc_status status = descriptor->create(options, &created))
    throw Failure(status, printable(descriptor->last_error(nullptr)));
  instance = {created, descriptor->destroy};
}

Model Model::entry(const std::string &name) const {
  Model other = *this;
  other.calls = calls.entry(name);
  return other;
}

Model Model::clone(const tcc_instance_options *options) const {
  Model copy({calls.descriptor, handle}, options);
  calls.copyState(copy.instance.get(), instance.get());
  return copy;
}

} // namespace tcc
