#include "tools/tcc/TensorListing.h"

#include "runtime/io/TensorFile.h"
#include "runtime/support/Failure.h"
#include "runtime/support/JsonWriter.h"
#include "tools/tcc/Terminal.h"

#include <unordered_set>

namespace tcc {
namespace {

using Rows = std::vector<std::vector<std::string>>;

struct Totals {
  int64_t elements = 0;
  int64_t bytes = 0;
};

Totals totalsOf(const TensorEntry &entry) {
  if (!entry.unsupported.empty())
    return {};
  const int64_t elements = elementCount(entry.shape());
  return {elements, byteCount(entry.storedType(), elements)};
}

Totals totalsOf(const TensorFile &file) {
  Totals sum;
  for (const TensorEntry &entry : file.tensors()) {
    const Totals one = totalsOf(entry);
    if (__builtin_add_overflow(sum.bytes, one.bytes, &sum.bytes))
      throw FileError(file.path(), "the size of its tensors overflows");
    sum.elements += one.elements;
  }
  return sum;
}

/// One very long name would widen every row. JSON has them whole.
std::string cell(const std::string &name) {
  constexpr size_t widest = 200;
  return printable(name.substr(0, widest)) + (name.size() > widest ? "..." : "");
}

void printText(const TensorFile &file) {
  Rows tensors;
  for (const TensorEntry &entry : file.tensors()) {
    const bool supported = entry.unsupported.empty();
    tensors.push_back({cell(entry.name), supported ? std::string(entry.storedTypeName()) : "-",
                       supported || !entry.shape().empty() ? formatShape(entry.shape()) : "-",
                       supported ? formatBytes(totalsOf(entry).bytes) : "-",
                       supported ? "" : "unsupported: " + cell(entry.unsupported)});
  }
  Rows values;
  for (const TensorFile::OtherValue &value : file.otherValues())
    values.push_back({cell(value.name), value.text});

  const Totals totals = totalsOf(file);
  print(printable(file.path()) + ": " + std::string(formatName(file.format())) + ", " +
        countedNoun(tensors.size(), "tensor") + ", " + countedNoun(totals.elements, "element") +
        ", " + formatBytes(totals.bytes) + "\n");
  if (!tensors.empty())
    print("\ntensors:\n" + formatTable(tensors, "lllrl", "  "));
  if (!values.empty())
    print("\nother values:\n" + formatTable(values, "ll", "  "));
}

void writeTensor(JsonWriter &json, const TensorEntry &entry, int64_t storageNumber) {
  json.key("name").value(entry.name);
  json.key("dtype");
  entry.unsupported.empty() ? json.value(entry.storedTypeName()) : json.null();
  json.key("shape").values(entry.shape());
  if (!entry.unsupported.empty())
    return json.key("unsupported").value(entry.unsupported);
  json.key("strides").values(entry.layout.strides);
  json.key("offset").value(entry.layout.offset);
  json.key("storage").value(storageNumber);
  json.key("bytes").value(totalsOf(entry).bytes);
  json.key("requires_grad").value(entry.requiresGrad);
}

void printJson(const TensorFile &file) {
  const Totals totals = totalsOf(file);
  std::unordered_map<const LazyStorage *, int64_t> storageNumbers = {{nullptr, -1}};
  JsonWriter json;
  json.object([&] {
    json.key("format").value(formatName(file.format()));
    json.key("elements").value(totals.elements);
    json.key("bytes").value(totals.bytes);
    json.key("tensors").array([&] {
      for (const TensorEntry &entry : file.tensors()) {
        const auto number = storageNumbers.emplace(entry.storage.get(), storageNumbers.size() - 1);
        json.object([&] { writeTensor(json, entry, number.first->second); });
      }
    });
    json.key("other_values").object([&] {
      for (const TensorFile::OtherValue &value : file.otherValues())
        json.key(value.name).value(value.text);
    });
  });
  print(json.take() + "\n");
}

/// Loading a storage checks its CRC, and decompresses it.
void verify(const TensorFile &file) {
  StatusLine status;
  std::unordered_set<const LazyStorage *> seen = {nullptr};
  for (const TensorEntry &entry : file.tensors())
    if (seen.insert(entry.storage.get()).second) {
      status.show("Checking " + entry.name);
      entry.asStored().loadAlone();
    }
}

} // namespace

OptionGroup listingOptions() {
  return {"Tensor files",
          {{"--key", "KEY", "list only this nested entry"},
           {"--verify", "", "also read the data, to check its CRCs"},
           {"--tensors", "", "list the weights of a .pt2 or TorchScript model"}}};
}

bool wantsListing(const InputFile &file, const Arguments &arguments) {
  for (const Option &option : listingOptions().options)
    if (arguments.has(option.name))
      return true;
  return isTensorFormat(detectFormat(file));
}

void listTensors(const InputFile &input, const Arguments &arguments) {
  TensorFile file = TensorFile::open(input);
  if (arguments.has("--key"))
    file = file.select(arguments.value("--key"));
  if (arguments.has("--verify"))
    verify(file);
  arguments.has("--json") ? printJson(file) : printText(file);
}

} // namespace tcc
