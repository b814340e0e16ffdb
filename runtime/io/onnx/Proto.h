#pragma once

#include "runtime/support/DType.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The messages of onnx.proto, less the fields that have no bearing on results. Names and tensor
/// data point into the file.
namespace tcc::onnx {

using Name = std::string_view;

/// How deep graphs may lie within nodes, and calls within functions.
inline constexpr int maxNesting = 64;
/// How many messages and listed names a file may hold.
inline constexpr int64_t maxParts = 5'000'000;

struct ExternalData {
  Name location;
  Name offset;
  Name length;
};

struct TensorProto {
  Name name;
  int32_t type = 0;
  std::vector<int64_t> dims;
  std::optional<std::string_view> rawData;
  std::optional<ExternalData> external;
  /// The whole message, whose typed lists of elements are decoded only if the tensor is used.
  std::string_view message;
};

struct SparseTensorProto {
  TensorProto values;
  TensorProto indices;
  std::vector<int64_t> dims;
};

struct GraphProto;

struct AttributeProto {
  enum class Kind : int32_t {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8,
    SparseTensor = 11,
    Type = 13,
  };

  Name name;
  /// In a function's body, the attribute of the call that this one stands for.
  Name reference;
  Kind kind = Kind::Undefined;
  float real = 0;
  int64_t integer = 0;
  Name text;
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::vector<Name> texts;
  std::shared_ptr<TensorProto> tensor;
  std::shared_ptr<SparseTensorProto> sparseTensor;
  std::shared_ptr<GraphProto> graph;
};

struct NodeProto {
  Name name;
  Name op;
  /// Empty for the standard ops.
  Name domain;
  Name overload;
  /// An empty name is an optional input or output that is left out.
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  std::vector<AttributeProto> attributes;
  /// What PyTorch's exporter records of the modules around the node, as a Python list.
  Name moduleScopes;

  /// "Conv", or "com.microsoft.Gelu".
  std::string qualifiedOp() const;
};

struct Dimension {
  /// Negative if it is left open.
  int64_t extent = -1;
  Name symbol;
};

struct ValueInfoProto {
  Name name;
  /// "tensor", "sequence" and so on; empty if the file does not say.
  std::string_view kind;
  int32_t type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<SparseTensorProto> sparseInitializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  /// What the exporter knew of the tensors in between.
  std::vector<ValueInfoProto> valueInfos;
};

struct OpsetImport {
  Name domain;
  int64_t version = 0;
};

struct FunctionProto {
  Name name;
  Name domain;
  Name overload;
  GraphProto body;
  std::vector<AttributeProto> defaults;
  std::vector<OpsetImport> opsets;
};

struct ModelProto {
  GraphProto graph;
  std::vector<OpsetImport> opsets;
  std::vector<FunctionProto> functions;
  /// Every tensor whose data is in another file, wherever in the model it stands.
  std::vector<TensorProto> externalTensors;
};

/// Our type for one of ONNX's type codes, if we have it.
std::optional<DType> findType(int64_t code);
std::string typeName(int64_t code);

/// The offset or length of external data, or `otherwise` if it is empty. Throws `Error`.
uint64_t parseByteCount(Name text, uint64_t otherwise);

/// Throws `Error` unless `bytes` are a whole model.
ModelProto parseModel(std::string_view bytes);

/// The elements that a tensor holds in its typed lists, in place of raw data.
std::vector<int64_t> listedIntegers(const TensorProto &tensor);
std::vector<double> listedReals(const TensorProto &tensor);

} // namespace tcc::onnx
