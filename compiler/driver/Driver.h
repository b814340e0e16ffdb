#pragma once

#include "compiler/driver/Options.h"
#include "compiler/frontend/EntrySource.h"
#include "compiler/frontend/Head.h"
#include "compiler/import/Summary.h"

namespace tcc {

/// Compiles model files into `output`, whose extension picks the format. Throws `Error`.
void compileModel(const std::vector<EntrySource> &sources, const std::string &output,
                  const CompileOptions &options);
void compileModel(const std::string &model, const std::string &output,
                  const CompileOptions &options);

/// The names of the programs in a model file that holds several, and otherwise none.
std::vector<std::string> programsIn(const std::string &model);

/// Describes a model file without compiling it. Throws `Error` if it is none.
ModelSummary summarizeModel(const std::string &model, const ImportOptions &options);

Head findHead(const std::string &model, const ImportOptions &options);

/// Makes the first extent of the inputs a run-time batch, if the model file fixes it at another
/// size than `options.training.batch`. Returns whether that changed `options`.
bool freeBatch(const std::string &model, CompileOptions &options);

/// Compiles with a free batch, or if the model refuses that, with its own. Then returns a warning.
std::string compileForTraining(const std::string &model, const std::string &output,
                               const CompileOptions &options);

} // namespace tcc
