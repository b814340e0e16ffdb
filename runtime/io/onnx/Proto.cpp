#include "runtime/io/onnx/Proto.h"

#include "runtime/io/onnx/Wire.h"
#include "runtime/support/Text.h"

#include <charconv>

namespace tcc::onnx {
namespace {

struct ElementType {
  const char *name;
  std::optional<DType> dtype;
};

/// In the order of TensorProto.DataType.
constexpr ElementType elementTypes[] = {{"undefined"},
                                        {"float", DType::F32},
                                        {"uint8", DType::U8},
                                        {"int8", DType::I8},
                                        {"uint16"},
                                        {"int16", DType::I16},
                                        {"int32", DType::I32},
                                        {"int64", DType::I64},
                                        {"string"},
                                        {"bool", DType::Bool},
                                        {"float16", DType::F16},
                                        {"double", DType::F64},
                                        {"uint32"},
                                        {"uint64"},
                                        {"complex64"},
                                        {"complex128"},
                                        {"bfloat16", DType::BF16},
                                        {"float8e4m3fn"},
                                        {"float8e4m3fnuz"},
                                        {"float8e5m2"},
                                        {"float8e5m2fnuz"},
                                        {"uint4"},
                                        {"int4"},
                                        {"float4e2m1"},
                                        {"float8e8m0"},
                                        {"uint2"},
                                        {"int2"},
                                        {"float6e2m3"},
                                        {"float6e3m2"}};

bool isKnownCode(int64_t code) { return code >= 0 && code < std::ssize(elementTypes); }

Name standardAsEmpty(Name domain) { return domain == "ai.onnx" ? Name() : domain; }

/// The numbers below are the field numbers of onnx.proto.
class Parser {
public:
  ModelProto model(std::string_view message) {
    ModelProto model;
    bool hasGraph = false;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 7) {
        model.graph = graph(field.bytes());
        hasGraph = true;
      } else if (number == 8) {
        model.opsets.push_back(opset(field.bytes()));
      } else if (number == 25) {
        model.functions.push_back(function(field.bytes()));
      }
    });
    if (!hasGraph)
      failDamaged("it has no graph");
    if (model.opsets.empty())
      failDamaged("it names no opset");
    model.externalTensors = std::move(externalTensors);
    return model;
  }

private:
  void countPart() {
    if (++parts > maxParts)
      throw Error("the model has more than " + std::to_string(maxParts) + " parts");
  }

  template <typename Visit>
  void parse(std::string_view message, const Visit &visit) {
    countPart();
    forEachField(message, visit);
  }

  OpsetImport opset(std::string_view message) {
    OpsetImport opset;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        opset.domain = standardAsEmpty(field.bytes());
      else if (number == 2)
        opset.version = field.integer();
    });
    return opset;
  }

  FunctionProto function(std::string_view message) {
    FunctionProto function;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        function.name = field.bytes();
      else if (number == 4)
        function.body.inputs.push_back({.name = listedName(field)});
      else if (number == 5)
        function.body.outputs.push_back({.name = listedName(field)});
      else if (number == 7)
        function.body.nodes.push_back(node(field.bytes()));
      else if (number == 9)
        function.opsets.push_back(opset(field.bytes()));
      else if (number == 10)
        function.domain = standardAsEmpty(field.bytes());
      else if (number == 11)
        function.defaults.push_back(attribute(field.bytes()));
      else if (number == 13)
        function.overload = field.bytes();
    });
    return function;
  }

  GraphProto graph(std::string_view message) {
    if (++depth > maxNesting)
      throw Error("graphs are nested more than " + std::to_string(maxNesting) + " deep");
    GraphProto graph;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        graph.nodes.push_back(node(field.bytes()));
      else if (number == 5)
        graph.initializers.push_back(tensor(field.bytes()));
      else if (number == 11)
        graph.inputs.push_back(valueInfo(field.bytes()));
      else if (number == 12)
        graph.outputs.push_back(valueInfo(field.bytes()));
      else if (number == 13)
        graph.valueInfos.push_back(valueInfo(field.bytes()));
      else if (number == 15)
        graph.sparseInitializers.push_back(sparseTensor(field.bytes()));
    });
    --depth;
    return graph;
  }

  NodeProto node(std::string_view message) {
    NodeProto node;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1) {
        node.inputs.push_back(listedName(field));
      } else if (number == 2) {
        node.outputs.push_back(listedName(field));
      } else if (number == 3) {
        node.name = field.bytes();
      } else if (number == 4) {
        node.op = field.bytes();
      } else if (number == 5) {
        node.attributes.push_back(attribute(field.bytes()));
      } else if (number == 7) {
        node.domain = standardAsEmpty(field.bytes());
      } else if (number == 8) {
        node.overload = field.bytes();
      } else if (number == 9) {
        if (auto [key, value] = entry(field.bytes()); key == "pkg.torch.onnx.name_scopes")
          node.moduleScopes = value;
      }
    });
    return node;
  }

  AttributeProto attribute(std::string_view message) {
    AttributeProto attribute;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        attribute.name = field.bytes();
      else if (number == 2)
        attribute.real = field.real();
      else if (number == 3)
        attribute.integer = field.integer();
      else if (number == 4)
        attribute.text = field.bytes();
      else if (number == 5)
        attribute.tensor = std::make_shared<TensorProto>(tensor(field.bytes()));
      else if (number == 6)
        attribute.graph = std::make_shared<GraphProto>(graph(field.bytes()));
      else if (number == 7)
        field.appendFloats(attribute.reals);
      else if (number == 8)
        field.appendIntegers(attribute.integers);
      else if (number == 9)
        attribute.texts.push_back(listedName(field));
      else if (number ==
               10) // No op takes a list of tensors or graphs, but their data may be external.
        tensor(field.bytes());
      else if (number == 11)
        graph(field.bytes());
      else if (number == 20)
        attribute.kind = static_cast<AttributeProto::Kind>(field.integer());
      else if (number == 21)
        attribute.reference = field.bytes();
      else if (number == 22)
        attribute.sparseTensor = std::make_shared<SparseTensorProto>(sparseTensor(field.bytes()));
    });
    return attribute;
  }

  TensorProto tensor(std::string_view message) {
    TensorProto tensor{.message = message};
    ExternalData external;
    bool isExternal = false;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1) {
        field.appendIntegers(tensor.dims);
      } else if (number == 2) {
        tensor.type = static_cast<int32_t>(field.integer());
      } else if (number == 8) {
        tensor.name = field.bytes();
      } else if (number == 9) {
        tensor.rawData = field.bytes();
      } else if (number == 13) {
        auto [key, value] = entry(field.bytes());
        if (key == "location")
          external.location = value;
        else if (key == "offset")
          external.offset = value;
        else if (key == "length")
          external.length = value;
      } else if (number == 14) {
        isExternal = field.integer() == 1;
      }
    });
    if (isExternal) {
      tensor.external = external;
      externalTensors.push_back(tensor);
    }
    return tensor;
  }

  SparseTensorProto sparseTensor(std::string_view message) {
    SparseTensorProto sparse;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        sparse.values = tensor(field.bytes());
      else if (number == 2)
        sparse.indices = tensor(field.bytes());
      else if (number == 3)
        field.appendIntegers(sparse.dims);
    });
    return sparse;
  }

  ValueInfoProto valueInfo(std::string_view message) {
    ValueInfoProto info;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        info.name = field.bytes();
      else if (number == 2)
        readType(field.bytes(), info);
    });
    return info;
  }

  void readType(std::string_view message, ValueInfoProto &info) {
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        readTensorType(field.bytes(), info);
      else if (number == 4)
        info.kind = "sequence";
      else if (number == 5)
        info.kind = "map";
      else if (number == 7)
        info.kind = "custom value";
      else if (number == 8)
        info.kind = "sparse tensor";
      else if (number == 9)
        info.kind = "value that may be absent";
    });
  }

  void readTensorType(std::string_view message, ValueInfoProto &info) {
    info.kind = "tensor";
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        info.type = static_cast<int32_t>(field.integer());
      else if (number == 2)
        info.shape = shape(field.bytes());
    });
  }

  std::vector<Dimension> shape(std::string_view message) {
    std::vector<Dimension> shape;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        shape.push_back(dimension(field.bytes()));
    });
    return shape;
  }

  Dimension dimension(std::string_view message) {
    Dimension dimension;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        dimension.extent = field.integer();
      else if (number == 2)
        dimension.symbol = field.bytes();
    });
    return dimension;
  }

  std::pair<Name, Name> entry(std::string_view message) {
    std::pair<Name, Name> entry;
    parse(message, [&](Field &field, uint32_t number) {
      if (number == 1)
        entry.first = field.bytes();
      else if (number == 2)
        entry.second = field.bytes();
    });
    return entry;
  }

  /// Counts towards the limit, since an empty name is far smaller in the file than in memory.
  Name listedName(Field &field) {
    countPart();
    return field.bytes();
  }

  std::vector<TensorProto> externalTensors;
  int64_t parts = 0;
  int depth = 0;
};

} // namespace

std::optional<DType> findType(int64_t code) {
  return isKnownCode(code) ? elementTypes[code].dtype : std::nullopt;
}

std::string typeName(int64_t code) {
  return isKnownCode(code) ? elementTypes[code].name : std::to_string(code);
}

uint64_t parseByteCount(Name text, uint64_t otherwise) {
  if (text.empty())
    return otherwise;
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end())
    throw Error("its external data has " + quote(text) + " in place of a number of bytes");
  return count;
}

std::string NodeProto::qualifiedOp() const {
  return domain.empty() ? std::string(op) : std::string(domain) + "." + std::string(op);
}

ModelProto parseModel(std::string_view bytes) {
  return decoding([&] { return Parser().model(bytes); });
}

std::vector<int64_t> listedIntegers(const TensorProto &tensor) {
  std::vector<int64_t> values;
  decoding([&] {
    forEachField(tensor.message, [&](Field &field, uint32_t number) {
      if (number == 5 || number == 7)
        field.appendIntegers(values);
    });
  });
  return values;
}

std::vector<double> listedReals(const TensorProto &tensor) {
  std::vector<double> values;
  decoding([&] {
    forEachField(tensor.message, [&](Field &field, uint32_t number) {
      if (number == 4)
        field.appendFloats(values);
      else if (number == 10)
        field.appendDoubles(values);
    });
  });
  return values;
}

} // namespace tcc::onnx
