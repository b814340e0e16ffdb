#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tcc {

/// `text` made safe for a terminal: control characters, characters that reorder text, and bytes
/// that are not UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);

/// A name for a message: printable, in single quotes, and cut if very long.
std::string quote(std::string_view name);

/// `text` as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
std::string jsonString(std::string_view text);

bool isUtf8(std::string_view text);

/// The shortest text that reads back as `value`; "nan", "inf" or "-inf" where it is not finite.
std::string formatNumber(double value);
std::string formatNumber(float value);

/// "512 B", "97.8 MiB".
std::string formatBytes(uint64_t bytes);

/// "1 tensor", "3 tensors".
std::string countedNoun(uint64_t count, std::string_view noun);

} // namespace tcc
