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

ModelLibrary compileLibrary(const std::string &path, const CompileOptions &options) {
  TemporaryFolder folder;
  StatusLine status("Compiling " + path);
  compileModel(path, folder.pathOf("model.so"), options);
  return ModelLibrary::load(folder.pathOf("model.so"));
}

ModelLibrary compileForBatch(const Arguments &arguments, int64_t batchSize) {
  const std::string &path = arguments.operands()[0];
  CompileOptions asExported = readCompileOptions(arguments);
  asExported.train = true;
  asExported.trainingBatch = batchSize;
  asExported.frozen = arguments.values("--freeze");
  CompileOptions freed = asExported;
  if (!freeBatch(path, freed))
    return compileLibrary(path, asExported);
  try {
    return compileLibrary(path, freed);
  } catch (const Error &refusal) {
    // If this fails too, the batch was not the cause.
    ModelLibrary library = compileLibrary(path, asExported);
    printWarning(
        std::string("the model runs only at the batch that it was exported with, which may "
                    "be slow; export it with a dynamic batch. The cause:\n") +
        refusal.what());
    return library;
  }
}

} // namespace

bool freeBatch(const std::string &model, CompileOptions &options) {
  const std::vector<Port> inputs = summarizeModel(model, options).inputs;
  if (inputs.empty() || inputs[0].shape.empty() || inputs[0].shape[0] == options.trainingBatch ||
      std::ranges::any_of(inputs, &Port::batched))
    return false;
  options.inputShapes.clear();
  for (const Port &input : inputs) {
    const bool batched = !input.shape.empty() && input.shape[0] == inputs[0].shape[0];
    options.inputShapes.push_back({"", input.shape, batched, input.dtype});
  }
  return true;
}

std::shared_ptr<Module> openModule(const Arguments &arguments, int64_t batchSize) {
  const std::string &path = arguments.operands()[0];
  const tcc_instance_options instance = readInstanceOptions(arguments);
  const ModelLibrary library = isCompiled(InputFile::open(path), arguments)
                                   ? ModelLibrary::load(path)
                                   : compileForBatch(arguments, batchSize);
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
