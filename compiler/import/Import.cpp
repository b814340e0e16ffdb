#include "compiler/import/Import.h"

#include "compiler/import/Importers.h"
#include "compiler/import/TrainingStep.h"
#include "dialect/Dialect.h"
#include "runtime/io/FileFormat.h"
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

} // namespace

mlir::func::FuncOp ImportedModel::entry() const {
  return module.get().lookupSymbol<mlir::func::FuncOp>(defaultEntry);
}

ImportedModel importModel(mlir::MLIRContext &context, const std::string &path,
                          const ImportOptions &options, int64_t batch) {
  return inFile(path, [&] {
    InputFile file = InputFile::open(path);
    mlir::OpBuilder builder(&context);
    GraphBuilder g(builder, options, batch);
    return run(importerFor(file, detectFormat(file)), file, g);
  });
}

ImportedModel importStep(mlir::MLIRContext &context, const std::string &path,
                         const ImportOptions &options, int64_t batch, bool isBatched) {
  return inFile(path, [&] {
    InputFile file = InputFile::open(path);
    mlir::OpBuilder builder(&context);
    GraphBuilder g(builder, options, batch);
    TrainingStep step(g, isBatched);
    g.step = &step;
    return run(importerFor(file, detectFormat(file)), file, g);
  });
}

ModelSummary describeModel(mlir::MLIRContext &context, const std::string &path,
                           const ImportOptions &options) {
  return inFile(path, [&] {
    InputFile file = InputFile::open(path);
    FileFormat format = detectFormat(file);
    Importer importer = importerFor(file, format);
    mlir::OpBuilder builder(&context);
    GraphBuilder g(builder, options, 1);
    std::string problem;
    try {
      run(importer, file, g);
    } catch (const Error &error) {
      const ModelSummary &known = g.getSummary();
      bool isUnreadable = known.ops.empty() && known.parameters == 0 && known.inputs.empty();
      if (isUnreadable)
        throw;
      problem = error.what();
    }
    ModelSummary summary = g.getSummary();
    summary.format = formatName(format);
    if (!problem.empty() && g.problems.empty())
      g.problems.note(problem);
    g.problems.addTo(summary);
    summary.problem = std::move(problem);
    return summary;
  });
}

} // namespace tcc
