#include "compiler/import/Import.h"

#include "compiler/import/Importers.h"
#include "compiler/import/TrainingStep.h"
#include "dialect/Dialect.h"
#include "extents/Ranges.h"
#include "runtime/io/FileFormat.h"
#include "runtime/io/Pt2Weights.h"
#include "runtime/support/Failure.h"

namespace tcc {
namespace {

using Importer = void (*)(const InputFile &, GraphBuilder &);

Importer importerFor(const InputFile &file, FileFormat format) {
  switch (format) {
  case FileFormat::Pt2:
    return importPt2;
  case FileFormat::Onnx:
    return importOnnx;
  case FileFormat::TorchScript:
    return importTorchScript;
  case FileFormat::MlirText:
  case FileFormat::MlirBytecode:
    return importDialect;
  default:
    rejectFormat(file, format, "a model");
  }
}

ImportedModel run(Importer importer, const InputFile &file, GraphBuilder &g) {
  g.builder.getContext()->loadDialect<TccDialect, mlir::func::FuncDialect>();
  try {
    importer(file, g);
  } catch (const ProblemList &) {
    throw;
  } catch (const Error &error) {
    if (g.problems.empty())
      throw;
    g.problems.note(error.what());
    g.problems.reject();
  }
  return g.finish();
}

/// One import, which keeps what it has learnt of a model if it fails.
struct Attempt {
  Attempt(mlir::MLIRContext &context, const InputFile &file, const ImportOptions &options,
          const ExtentChoice &choice)
      : builder(&context), g(builder, options, choice) {
    Importer importer = importerFor(file, detectFormat(file));
    try {
      model = run(importer, file, g);
    } catch (const Error &error) {
      failure = std::current_exception();
      message = error.what();
    }
  }

  mlir::OpBuilder builder;
  GraphBuilder g;
  ImportedModel model;
  std::exception_ptr failure;
  std::string message;
};

/// Moves the guessed typical extents to what the layers ask for, if that leads to a model.
void followWishes(mlir::MLIRContext &context, const InputFile &file, const ImportOptions &options,
                  bool movesInputs, std::unique_ptr<Attempt> &best) {
  constexpr int mostRounds = 24;
  std::unique_ptr<Attempt> failed;
  for (int round = 0; round < mostRounds; ++round) {
    const GraphBuilder &last = failed ? failed->g : best->g;
    const OpenExtents &extents = last.getSummary().extents;
    std::optional<std::vector<Symbol>> measured, given;
    for (Claim wish : last.wishes) {
      if (!measured && !given && !(measured = moveTypical(extents.measured, wish)) && movesInputs)
        given = moveTypical(extents.symbols, wish);
    }
    if (!measured && !given)
      return;
    ExtentChoice choice = last.choice;
    choice.ranges = given.value_or(choice.ranges);
    for (auto [old, moved] : llvm::zip(extents.measured, measured.value_or(extents.measured)))
      if (old != moved)
        choice.typicals[moved.name] = moved.typical;
    failed = std::make_unique<Attempt>(context, file, options, choice);
    if (!failed->failure) {
      best = std::move(failed);
      return;
    }
  }
}

/// Imports a model as often as it takes to find typical extents that work, and their true ranges.
std::unique_ptr<Attempt> importBest(mlir::MLIRContext &context, const InputFile &file,
                                    const ImportOptions &options, ExtentChoice choice) {
  auto best = std::make_unique<Attempt>(context, file, options, choice);
  if (best->g.needsOpenBatch) {
    choice.batch = std::nullopt;
    best = std::make_unique<Attempt>(context, file, options, choice);
  }
  FileFormat format = detectFormat(file);
  if (!best->g.hasOpenExtents() || format == FileFormat::MlirText ||
      format == FileFormat::MlirBytecode)
    return best;
  auto tryAgain = [&] {
    auto next = std::make_unique<Attempt>(context, file, options, choice);
    bool works = !next->failure;
    if (works)
      best = std::move(next);
    return works;
  };
  if (best->failure && format != FileFormat::Pt2) {
    choice.guessesLong = true;
    tryAgain();
  }
  auto hasTypical = [](const ExtentRange &range) { return range.typical.has_value(); };
  followWishes(context, file, options,
               format != FileFormat::Pt2 && llvm::none_of(options.extents, hasTypical), best);
  if (best->failure)
    return best;
  choice = best->g.choice;
  choice.ranges.clear();
  OpenExtents extents = best->model.extents;
  for (const Symbol &symbol : extents.symbols)
    choice.ranges.push_back(narrowed(symbol, extents.conditions, extents.reasons));
  if (choice.ranges != extents.symbols && tryAgain())
    best->model.extents.reasons.merge(extents.reasons);
  return best;
}

} // namespace

mlir::func::FuncOp ImportedModel::entry() const {
  return module.get().lookupSymbol<mlir::func::FuncOp>(defaultEntry);
}

ImportedModel importModel(mlir::MLIRContext &context, const std::string &path,
                          const ImportOptions &options, std::optional<int64_t> batch,
                          const std::set<std::string> &state) {
  return inFile(path, [&] {
    std::unique_ptr<Attempt> best =
        importBest(context, InputFile::open(path), options, {.batch = batch, .state = state});
    if (best->failure)
      std::rethrow_exception(best->failure);
    return std::move(best->model);
  });
}

std::set<std::string> findChangedWeights(mlir::MLIRContext &context, const std::string &path,
                                         const ImportOptions &options) {
  // If this fails, the import that follows says why.
  return inFile(path, [&] {
    return Attempt(context, InputFile::open(path), options, {std::nullopt}).g.getChangedWeights();
  });
}

std::vector<std::string> listPrograms(const std::string &path) {
  return inFile(path, [&] {
    InputFile file = InputFile::open(path);
    std::vector<std::string> names;
    if (detectFormat(file) == FileFormat::Pt2)
      names = listPt2Programs(ZipArchive(file).torchRoot());
    return names.size() > 1 ? names : std::vector<std::string>();
  });
}

ImportedModel importStep(mlir::MLIRContext &context, const std::string &path,
                         const ImportOptions &options, int64_t batch, bool isBatched,
                         const std::vector<Symbol> &symbols, const std::string &batchSymbol) {
  return inFile(path, [&] {
    InputFile file = InputFile::open(path);
    mlir::OpBuilder builder(&context);
    GraphBuilder g(builder, options,
                   {.batch = batch, .ranges = symbols, .batchSymbol = batchSymbol});
    TrainingStep step(g, isBatched);
    g.step = &step;
    return run(importerFor(file, detectFormat(file)), file, g);
  });
}

ModelSummary describeModel(mlir::MLIRContext &context, const std::string &path,
                           const ImportOptions &options) {
  return inFile(path, [&] {
    InputFile file = InputFile::open(path);
    std::unique_ptr<Attempt> best = importBest(context, file, options, {});
    ModelSummary summary = best->g.getSummary();
    if (best->failure && summary.ops.empty() && summary.parameters == 0 && summary.inputs.empty())
      std::rethrow_exception(best->failure);
    summary.format = formatName(detectFormat(file));
    if (best->failure && best->g.problems.empty())
      best->g.problems.note(best->message);
    best->g.problems.addTo(summary);
    summary.problem = best->message;
    return summary;
  });
}

} // namespace tcc
