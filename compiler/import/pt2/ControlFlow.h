#pragma once

#include "compiler/import/pt2/Scope.h"

namespace tcc::pt2 {

/// Builds the graph that an input of a node holds.
using SubgraphRunner =
    llvm::function_ref<aten::Object::List(const Json &, const aten::Object::List &)>;

/// Whether it is one of torch.cond, while_loop, scan and map.
bool isControlFlow(llvm::StringRef op);

/// If the arguments are only `guessed`, both branches are built, for their problems.
aten::Object::List runControlFlow(GraphBuilder &g, const Node &node, Scope &scope,
                                  SubgraphRunner run, bool guessed);

} // namespace tcc::pt2
