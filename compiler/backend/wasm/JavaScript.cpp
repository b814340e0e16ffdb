#include "compiler/backend/wasm/JavaScript.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/Names.h"
#include "compiler/backend/Summary.h"
#include "runtime/support/JsonWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

namespace tcc {
namespace {

const char *arrayType(DType type) {
  static constexpr const char *names[] = {
      "Uint8Array",    "Uint8Array",  "Int8Array",   "Int16Array",   "Int32Array",
      "BigInt64Array", "Uint16Array", "Uint16Array", "Float32Array", "Float64Array"};
  return names[static_cast<size_t>(type)];
}

std::vector<std::string> extentNames(const EntryPoint &entry) {
  if (hasRuntimeBatch(entry))
    return {"N"};
  std::vector<std::string> names;
  for (const Symbol &symbol : entry.extents.symbols)
    names.push_back(symbol.name);
  return names;
}

std::vector<Dimension> dimensionsOf(const Port &port, const EntryPoint &entry) {
  std::vector<Dimension> dimensions;
  for (Extent size : sizesOf(port, entry.extents))
    dimensions.push_back(Dimension::of(size, entry.extents));
  if (int64_t rows = port.batched ? port.shape[0] : 0)
    dimensions[0] = {rows == 1 ? "N" : std::to_string(rows) + " * N", false, 0, rows, 0};
  return dimensions;
}

void writePort(JsonWriter &json, const Port &port, const EntryPoint &entry) {
  json.key("name").value(port.name);
  json.key("dtype").value(dtypeName(port.dtype));
  json.key("array").value(std::string_view(arrayType(port.dtype)));
  json.key("isHeld").value(entry.extents.isHeld(port));
  json.key("dimensions").array([&] {
    for (const Dimension &dimension : dimensionsOf(port, entry))
      json.object([&] {
        json.key("formula").value(dimension.formula);
        json.key("isFixed").value(dimension.isFixed);
        json.key("extent").value(dimension.extent);
        json.key("scale").value(dimension.scale);
        json.key("offset").value(dimension.offset);
      });
  });
}

void writeEntry(JsonWriter &json, const EmittedModel &model, const EntryPoint &entry) {
  json.key("name").value(entry.name);
  json.key("run").value(model.functionName(entry));
  json.key("computesShapes").value(isOpen(entry));
  json.key("extents").values(extentNames(entry));
  for (const std::vector<Port> *ports : {&entry.inputs, &entry.outputs})
    json.key(ports == &entry.inputs ? "inputs" : "outputs").array([&] {
      for (const Port &port : *ports)
        json.object([&] { writePort(json, port, entry); });
    });
}

/// Declares `method`, which for an entry point returns the function.
void declareEntry(llvm::raw_ostream &out, const EntryPoint &entry, const std::string &method) {
  std::vector<std::string> portNames, inputs, outputs;
  for (const Port &port : entry.inputs)
    portNames.push_back(port.name);
  out << "  /**\n";
  for (const Port &port : llvm::concat<const Port>(entry.inputs, entry.outputs)) {
    bool isInput = inputs.size() < portNames.size();
    std::string array = arrayType(port.dtype);
    out << "   * " << (isInput ? "Input " : "Output ") << commentText(port.name) << ": "
        << dtypeName(port.dtype) << ' ' << PortText::of(port).formatShape() << "\n";
    if (isInput)
      inputs.push_back(llvm::formatv("input{0}: Input<{1}>", inputs.size(), array));
    else
      outputs.push_back(isOpen(entry) || hasRuntimeBatch(entry) ? "Tensor<" + array + ">" : array);
  }
  out << "   */\n  " << method << '(' << llvm::join(inputs, ", ") << ')'
      << (method == "run" ? ": [" : " => [") << llvm::join(outputs, ", ") << "];\n";
}

std::string replaced(llvm::StringRef text, llvm::StringRef mark, const std::string &replacement) {
  auto [before, after] = text.split(mark);
  return before.str() + replacement + after.str();
}

} // namespace

std::string describeForJavaScript(const EmittedModel &model) {
  JsonWriter json;
  json.object([&] {
    json.key("version").value(1);
    json.key("name").value(model.options.name);
    json.key("hasState").value(model.program.state.has_value());
    if (model.weightsHeader)
      json.key("weights").object([&] {
        json.key("file").value(weightsFileName(model.options));
        json.key("bytes").value(int64_t(sizeof(TccWeightsHeader) + model.weightsHeader->bytes));
      });
    json.key("entries").array([&] {
      for (const EntryPoint &entry : model.program.entries)
        json.object([&] { writeEntry(json, model, entry); });
    });
  });
  return json.take();
}

std::string generateJavaScript(const EmittedModel &model) {
  std::string address = "./";
  for (char c : llvm::sys::path::filename(model.options.output))
    address += llvm::isAlnum(c) || llvm::is_contained({'.', '-', '_'}, c)
                   ? std::string(1, c)
                   : "%" + llvm::toHex(llvm::StringRef(&c, 1));
  return replaced(embedded::javaScript(), "\"./model.wasm\"", jsonString(address));
}

std::string generateTypeScript(const EmittedModel &model) {
  std::string methods;
  llvm::raw_string_ostream out(methods);
  declareEntry(out, model.program.entries.front(), "run");
  for (const EntryPoint &entry : model.program.entries)
    declareEntry(out, entry, "entry(name: " + jsonString(entry.name) + "): ");
  return replaced(embedded::typeScript(), "  // The compiler declares run and entry here.\n",
                  methods);
}

} // namespace tcc
