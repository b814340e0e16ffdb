#pragma once

#include "compiler/frontend/Graphs.h"
#include "runtime/model/Model.h"

namespace tcc {

/// Compiles a model for this machine, into a library at the given path.
using HostCompiler = std::function<void(ModelGraphs, const std::string &library)>;

/// Compiles changed copies of a model's first function, to run them while compiling.
class ProbeCompiler {
public:
  ProbeCompiler(const ModelGraphs &model, HostCompiler compile);

  /// `change` gets the copy's graph, and may add outputs after the model's own.
  Model build(llvm::function_ref<void(mlir::Block &)> change) const;

private:
  /// Passes free the weights that their module has no use for, so each copy needs its own context.
  std::string bytecode;
  EntryGraphs entry;
  HostCompiler compile;
};

} // namespace tcc
