#pragma once

#include "compiler/import/onnx/Model.h"

namespace tcc::onnx {

/// A pass over a model's ops before any is built, so that all that we lack are named at once.
class Survey {
public:
  /// Counts the ops of `nodes`, of their subgraphs, and of the functions that they call.
  Survey(Model &model, GraphBuilder &g, const NodeList &nodes);

  /// Whether an op that we lack is sure to run. One in a subgraph may never be reached.
  bool isBlocked() const { return blocked; }
  /// Tells the graph builder of every op that we lack.
  void noteUnsupported() const;

private:
  struct Place {
    const FunctionProto *function = nullptr;
    std::string prefix;
    bool inSubgraph = false;
    int depth = 0;
  };
  void visit(const NodeList &nodes, const Place &place);

  Model &model;
  GraphBuilder &g;
  /// Ops and their layers.
  std::vector<std::pair<std::string, std::string>> unsupported;
  int64_t visited = 0;
  bool blocked = false;
};

} // namespace tcc::onnx
