#pragma once

#include "compiler/import/pt2/NewShapes.h"
#include "compiler/import/pt2/StandIns.h"

namespace tcc::pt2 {

/// Builds the nodes of an exported graph, and of the graphs inside it, one after the other.
class Interpreter {
public:
  explicit Interpreter(GraphBuilder &g) : standIns(g), g(g) {}

  /// Counts the ops, and adds the names of the layers to `layers`.
  void survey(const Graph &graph, std::vector<std::string> &layers);

  /// Returns the graph's outputs, or nothing if it stopped early, at `--output-layer`.
  std::optional<aten::Object::List> run(Scope &scope);

  /// Set if the inputs have other shapes than a static export recorded.
  std::optional<NewShapes> newShapes;
  /// Outputs of the top graph that are no results of the model: new values of buffers and inputs.
  llvm::StringSet<> mutationOutputs;
  StandIns standIns;

private:
  struct Frame {
    Scope *scope;
    int64_t position = 0;
    /// The names that nodes have defined, each with the `clock` of its node.
    std::vector<std::pair<std::string, int64_t>> defined;
  };
  struct OpenCall {
    ModuleCall call;
    int64_t startedAt;
  };

  void runNode(const Node &node, Scope &scope);
  /// Notes what keeps the node from being built, and then defines stand-ins.
  void tryNode(const Node &node, Scope &scope);
  void buildNode(const Node &node, Scope &scope);
  /// Looks for problems in the subgraphs of a node that could not run them.
  void exploreSubgraphs(const Node &node);
  aten::Object compute(const Node &node, Scope &scope);
  aten::Object::List runSubgraph(const Json &argument, const aten::Object::List &operands);
  aten::Object::List runWrapped(const Node &node, Scope &scope);
  /// Export asserts that non-maximum suppression keeps two boxes or more, which the model never
  /// asked.
  bool isHabitOfExport(const Node &node) const;
  aten::Object reconcile(const TensorMeta &recorded, const aten::Tensor &tensor);

  /// Ends the module calls that are not among `calls`, and starts the new ones.
  void moveTo(llvm::ArrayRef<ModuleCall> calls);
  llvm::SmallVector<mlir::Value> resultsSince(int64_t time);

  GraphBuilder &g;
  std::vector<Frame> frames;
  std::vector<OpenCall> openCalls;
  /// What the messages of such assertions contain.
  std::vector<std::string> habits;
  int64_t clock = 0;
  /// The nodes that have failed, or have been built on guesses.
  int64_t doubtfulNodes = 0;
  int64_t enteredSubgraphs = 0;
  /// Whether a node around the present one uses guesses.
  bool restsOnGuesses = false;
  bool stopped = false;
};

} // namespace tcc::pt2
