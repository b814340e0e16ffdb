#include "tools/tcc/ModelOptions.h"

#include "compiler/backend/Backend.h"
#include "compiler/driver/Driver.h"
#include "runtime/io/FileFormat.h"
#include "runtime/model/ModelNote.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/TemporaryFolder.h"
#include "runtime/support/Text.h"
#include "tools/tcc/Calibration.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/ShapeOptions.h"
#include "tools/tcc/Terminal.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace tcc {
namespace {

OpenedModel openLibrary(const std::string &path, const tcc_instance_options &options,
                        const Arguments &arguments) {
  Model first = Model::open(path, &options);
  return inFile(path, [&] {
    OpenedModel opened{arguments.has("--entry") ? first.entry(arguments.value("--entry")) : first};
    Json summary = Json::parse(readModelNote(InputFile::open(path)).summary);
    for (auto [calls, facts] : llvm::zip(first.calls.entries(), entriesOf(summary)))
      if (calls.descriptor == opened.model.calls.descriptor)
        opened.flops = (*facts)["flops"].asInt();
    return opened;
  });
}

StateTie parseTie(const std::string &text) {
  auto [input, output] = llvm::StringRef(text).split('=');
  if (input.empty() || output.empty() || input.count('*') > 1 ||
      input.count('*') != output.count('*'))
    throw UsageError("--state takes INPUT=OUTPUT, with one * in each or in neither, as in "
                     "'past.*=present.*', not " +
                     quote(text));
  return {input.str(), output.str()};
}

} // namespace

OptionGroup importOptions() {
  return {"Reading a model file",
          {{"--input-shape", "SHAPE",
            "[NAME=]Nx3xHx224[:i64], once per input; a name in capitals is a run-time extent", "",
            /*repeatable=*/true},
           {"--extent", "RANGE", "NAME=MIN:MAX or NAME=MIN:TYPICAL:MAX, for a run-time extent", "",
            /*repeatable=*/true},
           {"--weights", "FILE", "take the parameters from this checkpoint"},
           {"--weights-key", "KEY", "the checkpoint's nested entry that holds them"},
           {"--partial-weights", "", "allow tensors that are missing from it, or extra"},
           {"--output-layer", "NAME", "return this layer's result instead; may be repeated", "",
            /*repeatable=*/true},
           {"--eval", "", "run a model that was exported in training mode in evaluation mode"},
           {"--keep-state", "", "keep the buffers that the model changes from call to call"},
           {"--state", "IN=OUT", "keep this output as the next call's input; a * in both ties many",
            "", /*repeatable=*/true}}};
}

namespace {

OptionGroup compilerOptions() {
  return {
      "Compiling a model file",
      {{"--name", "NAME", "the prefix of the C functions (default: from the output's name)"},
       {"--cpu", "LIST",
        "host (default), x86-64-v2, x86-64-v3, x86-64-v4, or any LLVM name; with several, "
        "comma-separated, the model chooses when it is loaded"},
       {"--target", "TRIPLE",
        "compile for x86_64-linux-gnu, aarch64-linux-gnu, x86_64-windows or wasm32"},
       {"--separate-weights", "", "put the weights into a file of their own, beside the library"},
       {"--precision", "TYPE", "f32 (default), bf16, or int8, which needs --calibration"},
       {"--weight-type", "TYPE",
        "store the weights of products and embeddings as f16, bf16, int8 or int4"},
       {"--calibration", "INPUT", "typical samples: arrays, images or a folder of them", "",
        /*repeatable=*/true},
       {"--keep-float", "GLOB", "leave these layers in f32", "", /*repeatable=*/true},
       {"--tune", "CPU", "choose tiles for this processor, but use only the instructions of --cpu"},
       {"--autotune", "", "time several schedules of each kernel here, and take the fastest"},
       {"--tuning", "FILE", "repeat the choices in this file, or with --autotune save them there"},
       {"--no-winograd", "", "compute every convolution directly"},
       {"--exact", "",
        "no Winograd, no regrouping of constants, and 16-bit floats rounded after every op"},
       {"--profile", "", "count the time spent in each layer"},
       {"-O0", "", "unfused scalar loops: slow, and the reference for tests"}}};
}

} // namespace

OptionGroup codeOptions() {
  OptionGroup group = compilerOptions();
  for (Option option : imageOptions().options) {
    option.help = "for the images of --calibration, as in 'tcc predict'";
    group.options.push_back(option);
  }
  return group;
}

Option entryOption() {
  return {"--entry", "NAME", "the entry point of a model that has several (default: the first)"};
}

Option threadsOption() {
  return {"--threads", "N", "default: TCC_NUM_THREADS, or every CPU that the process may use"};
}

OptionGroup runningOptions() {
  return {"Running",
          {{"--seed", "N", "decides what random ops draw (default: 0)"},
           {"--max-iterations", "N", "fail if loops on data go round more often in one call"}}};
}

CompileOptions readCompileOptions(const Arguments &arguments, ModelUse use) {
  CompileOptions options;
  options.name = arguments.value("--name");
  try {
    symbolPrefix(options.name, "");
  } catch (const Error &error) {
    throw UsageError(error.what());
  }
  for (const std::string &text : arguments.values("--input-shape"))
    options.source.inputShapes.push_back(parseInputShape(text));
  ExtentOptions extents = parseExtentOptions(arguments.values("--extent"));
  if (!extents.values.empty() && !use.takesExtentValues)
    throw UsageError("--extent " + quote(extents.values.begin()->first) +
                     " needs a range, as in H=32:2048; to fix an extent, use --input-shape");
  options.source.extents = std::move(extents.ranges);
  options.source.weights = arguments.value("--weights");
  options.source.weightsKey = arguments.value("--weights-key");
  options.source.partialWeights = arguments.has("--partial-weights");
  for (const char *option : {"--weights-key", "--partial-weights"})
    if (arguments.has(option) && options.source.weights.empty())
      throw UsageError(std::string(option) + " needs --weights");
  options.source.outputLayers = arguments.values("--output-layer");
  std::erase(options.source.outputLayers, "");
  options.source.evaluate = use.evaluate || arguments.has("--eval");
  options.source.keepState = arguments.has("--keep-state");
  for (const std::string &text : arguments.values("--state"))
    options.source.ties.push_back(parseTie(text));
  options.target.cpu = arguments.value("--cpu", options.target.cpu);
  options.target.namesCpu = arguments.has("--cpu");
  options.target.triple = arguments.value("--target");
  options.separateWeights = arguments.has("--separate-weights");
  readPrecisionOptions(arguments, options);
  options.target.tune = arguments.value("--tune");
  options.tuning = {arguments.value("--tuning"), arguments.has("--autotune")};
  options.tuning.showProgress = [bar = std::shared_ptr<ProgressBar>()](int64_t done,
                                                                       int64_t total) mutable {
    if (!bar)
      bar = std::make_shared<ProgressBar>("Tuning", total);
    bar->show(done);
    if (done == total)
      bar.reset();
  };
  options.passes.optimize = !arguments.has("-O0");
  options.passes.exact = arguments.has("--exact");
  options.passes.winograd = !options.passes.exact && !arguments.has("--no-winograd");
  options.profile = use.profile || arguments.has("--profile");
  return options;
}

bool isCompiled(const InputFile &file, const Arguments &arguments, ModelUse use) {
  FileFormat format = detectFormat(file);
  if (!isCompiledCode(format))
    return false;
  const bool setsExtents =
      use.takesExtentValues && parseExtentOptions(arguments.values("--extent")).ranges.empty();
  for (const OptionGroup &group : {importOptions(), compilerOptions()})
    for (const Option &option : group.options)
      if (arguments.has(option.name) && !(setsExtents && option.name == "--extent"))
        throw UsageError(std::string(option.name) + " applies to a model file, but " +
                         quote(file.name()) + " is already compiled");
  return true;
}

tcc_instance_options readInstanceOptions(const Arguments &arguments) {
  return {sizeof(tcc_instance_options), int32_t(arguments.integer("--threads", 0, 1, maxThreads))};
}

OpenedModel openModel(const Arguments &arguments, ModelUse use) {
  const std::string &path = arguments.operands()[0];
  tcc_instance_options instance = readInstanceOptions(arguments);
  instance.seed = arguments.integer("--seed", 0, 0, INT64_MAX);
  instance.max_iterations = arguments.integer("--max-iterations", 0, 1, INT64_MAX);
  CompileOptions options = readCompileOptions(arguments, use);
  if (isCompiled(InputFile::open(path), arguments, use))
    return openLibrary(path, instance, arguments);

  if (!Platform::of(options.target.triple).isThisMachine())
    throw Error("--target names another architecture or system, whose models cannot run here; "
                "leave it out, or use 'tcc compile'");
  options.name = symbolPrefix(options.name, path);
  TemporaryFolder folder;
  std::string library = folder.pathOf("model.so");
  StatusLine status("Compiling " + path);
  compileModel(path, library, options);
  try {
    return openLibrary(library, instance, arguments);
  } catch (const FileError &error) {
    // The user knows the model file, not our temporary one.
    throw FileError(path, std::string_view(error.what()).substr(printable(library).size() + 2));
  }
}

} // namespace tcc
