#pragma once

#include "runtime/support/Error.h"

#include <protozero/pbf_reader.hpp>
#include <string>
#include <utility>
#include <vector>

namespace tcc::onnx {

[[noreturn]] inline void failDamaged(const std::string &cause) {
  throw Error("the ONNX model is truncated or damaged (" + cause +
              "); download or export it again");
}

/// Calls `read`, and turns protozero's exceptions into ours.
template <typename Read>
auto decoding(const Read &read) {
  try {
    return read();
  } catch (const protozero::end_of_buffer_exception &) {
    failDamaged("a field runs past the end of its message");
  } catch (const protozero::exception &) {
    failDamaged("it is not valid protobuf");
  }
}

/// One field of a message. protozero only asserts that a field is read as its wire type.
class Field {
  using Wire = protozero::pbf_wire_type;

public:
  explicit Field(protozero::pbf_reader &reader) : reader(reader), tag(reader.tag()) {}

  uint32_t number() const { return tag; }
  bool holdsBytes() const { return reader.wire_type() == Wire::length_delimited; }
  std::string_view bytes() {
    protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  int64_t integer() { return take(Wire::varint).get_int64(); }
  float real() { return take(Wire::fixed32).get_float(); }

  /// A repeated field may come packed or one element at a time.
  void appendIntegers(std::vector<int64_t> &list) {
    if (!holdsBytes())
      return list.push_back(integer());
    for (int64_t value : take(Wire::length_delimited).get_packed_int64())
      list.push_back(value);
  }
  template <typename T>
  void appendFloats(std::vector<T> &list) {
    if (!holdsBytes())
      return list.push_back(real());
    for (float value : take(Wire::length_delimited).get_packed_float())
      list.push_back(value);
  }
  void appendDoubles(std::vector<double> &list) {
    if (!holdsBytes())
      return list.push_back(take(Wire::fixed64).get_double());
    for (double value : take(Wire::length_delimited).get_packed_double())
      list.push_back(value);
  }

  /// Skips the field if it is unread, and returns how many bytes of the message follow it.
  size_t finish() {
    if (!std::exchange(taken, true))
      reader.skip();
    return reader.length();
  }

private:
  protozero::pbf_reader &take(Wire wire) {
    if (reader.wire_type() != wire)
      failDamaged("field " + std::to_string(number()) + " has the wrong encoding");
    taken = true;
    return reader;
  }

  protozero::pbf_reader &reader;
  /// The reader forgets it once the field is read.
  uint32_t tag;
  bool taken = false;
};

template <typename Visit>
void forEachField(std::string_view message, const Visit &visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field(reader);
    visit(field, field.number());
    field.finish();
  }
}

/// Copies the fields of a message, but for those that `replace(field, out)` returns true for.
std::string copyFields(std::string_view message, auto &&replace) {
  std::string out;
  size_t start = 0;
  forEachField(message, [&](Field &field, uint32_t) {
    const bool isReplaced = replace(field, out);
    const size_t end = message.size() - field.finish();
    if (!isReplaced)
      out += message.substr(start, end - start);
    start = end;
  });
  return out;
}

} // namespace tcc::onnx
