#pragma once

#include "compiler/export/Messages.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringMap.h"

#include <functional>
#include <map>

namespace tcc::onnx {

class GraphWriter;

/// The name of a tensor in the file.
using Id = std::string;

/// For each kind of op, what writes its nodes and returns its result, or nothing if it has bound
/// that itself.
class NodeWriters {
public:
  using Writer = std::function<Id(GraphWriter &, mlir::Operation *)>;

  template <typename Op, typename Write>
  void add(Write write) {
    writers[mlir::TypeID::get<Op>()] = [write](GraphWriter &w, mlir::Operation *op) {
      return write(w, llvm::cast<Op>(op));
    };
  }
  const Writer *find(mlir::Operation *op) const;

  static const NodeWriters &all();

private:
  llvm::DenseMap<mlir::TypeID, Writer> writers;
};

void addElementwiseNodes(NodeWriters &writers);
void addIndexingNodes(NodeWriters &writers);
void addLayerNodes(NodeWriters &writers);

/// Turns graphs of the dialect into ONNX's nodes.
class GraphWriter {
public:
  EncodedGraph writeMain(mlir::Block &graph, const EntrySignature &signature);

  /// A constant becomes an initializer when it is first asked for.
  Id of(mlir::Value value);
  void bind(mlir::Value value, const Id &id) { scope.ids[value] = id; }
  Id node(llvm::StringRef op, llvm::ArrayRef<Id> inputs, llvm::ArrayRef<Setting> settings = {}) {
    return nodeWithResults(1, op, inputs, settings).front();
  }
  std::vector<Id> nodeWithResults(size_t count, llvm::StringRef op, llvm::ArrayRef<Id> inputs,
                                  llvm::ArrayRef<Setting> settings = {});

  Id scalar(DType dtype, double value);
  Id integers(Dims values);
  /// As a vector of i64.
  Id extents(const Sizes &values);
  Id extentAsScalar(Extent value);
  Id cast(const Id &x, DType from, DType to);
  Id as(mlir::Value x, DType dtype) { return cast(of(x), dtypeOf(x), dtype); }
  Id reshape(const Id &x, const Sizes &shape);
  Id expand(const Id &x, const Sizes &shape) { return node("Expand", {x, extents(shape)}); }

  std::vector<Initializer> initializers;
  /// The oldest that has all of the nodes.
  int64_t opset = 20;

private:
  friend struct ExtentNodes;

  /// A graph sees what those around it have computed.
  struct Scope {
    EncodedGraph graph;
    llvm::DenseMap<mlir::Value, Id> ids;
    std::map<Extent, Id, Extent::Order> extents;
    llvm::DenseMap<const Factor *, Id> factors;
    /// Bool scalars that must be false, with the message of each.
    std::vector<std::pair<Id, std::string>> failures;
  };

  Id fresh(const std::string &wish);
  Id addInitializer(const std::string &name, HostTensor value);
  Id extent(Extent value);
  void readExtents(mlir::Block &graph, const OpenExtents &open);
  void requireClaim(Claim claim, const std::string &message);
  void write(mlir::Operation *op);
  void writeBranch(mlir::Operation *op);
  void writeLoop(mlir::Operation *op);
  EncodedGraph writeSubgraph(mlir::Block &body, llvm::ArrayRef<Id> arguments,
                             EncodedGraph start = {});
  void writeBody(mlir::Block &body, llvm::ArrayRef<Id> outputs);

  Scope scope;
  std::string layer;
  llvm::StringMap<int64_t> uses;
  llvm::StringMap<Id> literals;
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Attribute>, Id> constants;
};

/// Runtimes compute on few integer types, and the result wraps around all the same.
DType computedType(DType dtype);

} // namespace tcc::onnx
