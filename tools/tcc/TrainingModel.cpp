#include "tools/tcc/TrainingModel.h"

#include "compiler/driver/Driver.h"
#include "runtime/support/Failure.h"
#include "runtime/support/TemporaryFolder.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/Terminal.h"

#include <algorithm>
#include <ranges>

namespace tcc {
namespace {

ModelLibrary compileForBatch(const Arguments &arguments, const std::string &path,
                             int64_t batchSize) {
  CompileOptions options = readCompileOptions(arguments);
  options.source.train = true;
  options.training.batch = batchSize;
  options.training.frozen = arguments.values("--freeze");
  TemporaryFolder folder;
  std::string library = folder.pathOf("model.so"), warning;
  {
    StatusLine status("Compiling " + arguments.operands()[0]);
    warning = compileForTraining(path, library, options);
  }
  if (!warning.empty())
    printWarning(warning);
  return ModelLibrary::load(library);
}

} // namespace

std::shared_ptr<Module> openModule(const Arguments &arguments, const std::string &path,
                                   int64_t batchSize) {
  const tcc_instance_options instance = readInstanceOptions(arguments);
  const ModelLibrary library = isCompiled(InputFile::open(path), arguments)
                                   ? ModelLibrary::load(path)
                                   : compileForBatch(arguments, path, batchSize);
  return inFile(path, [&] {
    auto module = std::make_shared<Module>(library, &instance);
    for (const std::string &pattern : arguments.values("--freeze"))
      module->freeze(pattern);
    if (std::ranges::none_of(std::views::iota(size_t(0), module->signature.parameters.size()),
                             [&](size_t i) { return module->isTrainable(i); }))
      throw Error("there is nothing to train: the model has no parameter that is not frozen");
    return module;
  });
}

} // namespace tcc
