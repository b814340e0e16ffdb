#pragma once

#include <cstdint>
#include <string_view>

/// What a file may ask of us. docs/checkpoints.md lists these for users.
namespace tcc::limits {

constexpr int64_t rank = 64;
constexpr int64_t jsonDepth = 200;
constexpr int64_t jsonValues = 20'000'000;
constexpr int64_t jsonBytes = int64_t{1} << 30;
constexpr int64_t pickleDepth = 1000;
constexpr int64_t pickleObjects = 5'000'000;
constexpr int64_t pickleStack = 1'000'000;
constexpr int64_t pickleReferences = 30'000'000;
constexpr int64_t entries = 1'000'000;
/// Further ones are left out of a listing, without an error.
constexpr int64_t otherValues = 10'000;
constexpr int64_t nameBytes = int64_t{128} << 20;
constexpr int64_t headerBytes = int64_t{256} << 20;

/// Data may always grow by this factor when it is decompressed or broadcast.
constexpr uint64_t expansionRatio = 100;

enum class Content { Document, Tensor };

/// Throws if `stored` bytes that grow to `expanded` look like a decompression bomb.
void checkExpansion(uint64_t stored, uint64_t expanded, Content content, std::string_view what);

} // namespace tcc::limits
