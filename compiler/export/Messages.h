#pragma once

// Encodes the messages of onnx.proto.

#include "compiler/export/Destination.h"
#include "compiler/signature/Signature.h"
#include "dialect/HostTensor.h"

#include <variant>

namespace tcc::onnx {

/// An encoded `GraphProto`, or some of its fields. Joined, they are one message.
struct EncodedGraph {
  std::string fields;
};

struct Setting {
  const char *name;
  std::variant<int64_t, float, std::string, Shape, EncodedGraph> value;
};

struct Initializer {
  std::string name;
  HostTensor value;
};

int64_t typeCode(DType dtype);

void addNode(EncodedGraph &graph, const std::string &name, llvm::StringRef op,
             llvm::ArrayRef<std::string> inputs, llvm::ArrayRef<std::string> outputs,
             llvm::ArrayRef<Setting> settings);
void addName(EncodedGraph &graph, const std::string &name);
/// An open extent is named by its formula.
void addInput(EncodedGraph &graph, const std::string &name, DType dtype, const Sizes &shape);
void addOutput(EncodedGraph &graph, const std::string &name, DType dtype, const Sizes &shape);

/// The elements go to the file as they lie, without a copy of the whole in memory.
void writeModel(const Destination &destination, const EncodedGraph &graph,
                llvm::ArrayRef<Initializer> initializers, int64_t opset);

} // namespace tcc::onnx
