#include "compiler/import/pt2/Scope.h"

#include "runtime/io/Pt2Weights.h"
#include "runtime/support/Text.h"

#include <cmath>

using llvm::StringRef;
using tcc::aten::Object;

namespace tcc::pt2 {
namespace {

double parseReal(const Json &value) {
  if (!value.isString())
    return value.asNumber();
  const std::string &text = value.asString();
  require(text == "Infinity" || text == "-Infinity" || text == "NaN",
          quote(text) + " is no number");
  return text == "NaN" ? NAN : text == "Infinity" ? INFINITY : -INFINITY;
}

Object parseScalarType(int64_t code) {
  // The file numbers the complex types one higher than c10 does.
  return decodePt2Type(code).name.starts_with("complex") ? code - 1
                                                         : aten::encodeScalarType(decodeType(code));
}

Object parseMemoryFormat(int64_t code) {
  using aten::MemoryFormat;
  constexpr std::array formats = {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast,
                                  MemoryFormat::ChannelsLast3d, MemoryFormat::Preserve};
  require(code >= 1 && code <= formats.size(), "the memory format is unknown");
  return static_cast<int64_t>(formats[code - 1]);
}

} // namespace

void Scope::bind(const Json &argument, const Object &value) {
  Tagged names(argument);
  if (!names.isList())
    return forEachName(argument, [&](const std::string &name) { define(name, value); });
  const Object::List &parts = value.asList();
  require(parts.size() == names.value.asArray().size(),
          "the op gives " + countedNoun(parts.size(), "result") + " where the graph expects " +
              llvm::Twine(names.value.asArray().size()));
  for (auto [element, part] : llvm::zip(names.value.asArray(), parts))
    forEachName(element, [&, &part = part](const std::string &name) { define(name, part); });
}

bool Scope::hasGuess(const Json &argument) const {
  bool found = false;
  if (!guesses.empty())
    forEachName(argument, [&](const std::string &name) { found |= guesses.contains(name); });
  return found;
}

const Object *Scope::find(StringRef name) const {
  auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

Object Scope::lookup(StringRef name) {
  if (const Object *value = find(name))
    return *value;
  auto weight = weights.find(name);
  require(weight != weights.end(),
          "the graph is damaged: " + quote(name) + " is used before it is computed");
  mlir::Value constant = g.weight(weight->second);
  Object &tensor = tensorOfWeight[constant];
  if (tensor.isNone()) {
    std::optional<TensorMeta> meta = graph.findMeta(name);
    tensor = aten::Tensor(g, constant, meta ? meta->order() : Shape());
  }
  return values[name] = tensor;
}

Object Scope::evaluate(const Json &argument) {
  Tagged tagged(argument);
  return evaluateElement(tagged.tag, tagged.value);
}

Object Scope::evaluateElement(StringRef tag, const Json &value) {
  // Up to PyTorch 2.5, the value of None is an empty array.
  if (tag == "as_none")
    return {};
  if (value.isArray()) {
    Object::List list;
    for (const Json &element : value.asArray())
      list.push_back(evaluateElement(tag, element));
    return list;
  }
  if (tag == "as_name")
    return lookup(value.asString());
  if (tag.starts_with("as_sym_") || tag.starts_with("as_optional_tensor"))
    return evaluate(value);
  if (tag.contains("tensor"))
    return lookup(value.isString() ? value.asString() : value["name"].asString());
  if (tag.starts_with("as_int") || tag == "as_layout")
    return value.asInt();
  if (tag.starts_with("as_float"))
    return parseReal(value);
  if (tag.starts_with("as_bool"))
    return value.asBool();
  if (tag == "as_string" || tag == "as_strings")
    return value.asString();
  if (tag == "as_scalar_type")
    return parseScalarType(value.asInt());
  if (tag == "as_memory_format")
    return parseMemoryFormat(value.asInt());
  if (tag == "as_complex") {
    auto part = [&](const char *name) {
      aten::Tensor number(g, g.full({}, DType::F64, parseReal(value[name])));
      number.markAsNumber();
      return number;
    };
    return aten::ComplexTensor{part("real"), part("imag")};
  }
  if (tag == "as_device")
    return value["type"].asString();
  throw DefiniteError("an argument of the kind " + quote(tag) + " is not supported");
}

std::vector<std::pair<std::string, aten::Tensor>> Scope::loadedWeights() const {
  std::vector<std::pair<std::string, aten::Tensor>> loaded;
  for (const auto &[name, weight] : weights)
    if (auto found = values.find(name); found != values.end() && found->second.isTensor())
      loaded.emplace_back(weight, found->second.asTensor());
  return loaded;
}

} // namespace tcc::pt2
