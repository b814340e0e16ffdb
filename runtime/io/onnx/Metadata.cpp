#include "runtime/io/onnx/Metadata.h"

#include "runtime/io/onnx/Wire.h"

#include <protozero/pbf_writer.hpp>

#include <optional>

namespace tcc::onnx {
namespace {

constexpr uint32_t metadataField = 14, keyField = 1, valueField = 2;

std::optional<std::string_view> valueIfNamed(Field &field, std::string_view wanted) {
  if (field.number() != metadataField)
    return std::nullopt;
  std::string_view key, value;
  forEachField(field.bytes(), [&](Field &part, uint32_t number) {
    if (number == keyField || number == valueField)
      (number == keyField ? key : value) = part.bytes();
  });
  return key == wanted ? std::optional(value) : std::nullopt;
}

} // namespace

std::string findMetadata(std::string_view model, std::string_view key) {
  std::string_view found;
  decoding([&] {
    forEachField(model,
                 [&](Field &field, uint32_t) { found = valueIfNamed(field, key).value_or(found); });
  });
  return std::string(found);
}

std::string withMetadata(std::string_view model, std::string_view key, std::string_view value) {
  std::string out = copyFields(
      model, [&](Field &field, std::string &) { return valueIfNamed(field, key).has_value(); });
  if (!value.empty()) {
    protozero::pbf_writer writer(out), entry(writer, metadataField);
    entry.add_string(keyField, key.data(), key.size());
    entry.add_string(valueField, value.data(), value.size());
  }
  return out;
}

} // namespace tcc::onnx
