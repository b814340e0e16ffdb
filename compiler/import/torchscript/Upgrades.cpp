#include "compiler/import/torchscript/Upgrades.h"

namespace tcc::torchscript {
namespace {

// The first versions with today's meaning.
constexpr int64_t trueDivision = 4;
constexpr int64_t fullKeepsType = 5;
constexpr int64_t linspaceNeedsSteps = 8;
constexpr int64_t logspaceNeedsSteps = 9;

bool isIntegral(const aten::Object &operand) {
  return operand.isTensor() ? !isFloat(operand.asTensor().dtype()) : !operand.isReal();
}

void setIfNone(aten::Arguments &arguments, const char *name, const aten::Object &value) {
  auto given = llvm::find_if(arguments.named, [&](const auto &pair) { return pair.first == name; });
  if (given == arguments.named.end())
    arguments.named.emplace_back(name, value);
  else if (given->second.isNone())
    given->second = value;
}

} // namespace

int64_t readFormatVersion(const ZipArchive &archive) {
  Bytes record = archive.read(archive.contains(".data/version") ? ".data/version" : "version");
  int64_t version = 0;
  require(!llvm::StringRef(record.view()).trim().getAsInteger(10, version),
          "the archive's version is not a number");
  return version;
}

void upgrade(llvm::StringRef op, aten::Arguments &arguments, int64_t version) {
  if (version < trueDivision && (op == "div" || op == "div_") && arguments.named.empty() &&
      llvm::all_of(arguments.positional, isIntegral))
    arguments.named.emplace_back("rounding_mode", "trunc");

  if (version < fullKeepsType && op == "full")
    setIfNone(arguments, "dtype", aten::encodeScalarType(DType::F32));

  if ((version < linspaceNeedsSteps && op == "linspace") ||
      (version < logspaceNeedsSteps && op == "logspace")) {
    arguments.positional.resize(std::max<size_t>(arguments.positional.size(), 3));
    if (arguments.positional[2].isNone())
      arguments.positional[2] = 100;
  }
}

} // namespace tcc::torchscript
