#include "runtime/io/Conversion.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <filesystem>

namespace tcc {
namespace {

/// The tensors that cannot be converted, a line each.
std::string listUnsupported(const TensorFile &file) {
  std::string lines;
  for (const TensorEntry &entry : file.tensors())
    if (!entry.unsupported.empty())
      lines += "\n  " + quote(entry.name) + " is " + printable(entry.unsupported);
  return lines;
}

/// These are other values, like an epoch, but a user could take them for tensors.
void warnOfNumPyArrays(const TensorFile &file, std::vector<std::string> &omissions) {
  std::string names;
  for (const TensorFile::OtherValue &value : file.otherValues())
    if (value.text.starts_with("<numpy.") && (value.text.ends_with("._reconstruct object>") ||
                                              value.text.ends_with("._frombuffer object>")))
      names += "\n  " + quote(value.name);
  if (!names.empty())
    omissions.push_back(
        printable(file.path()) +
        ": leaving out pickled NumPy arrays; save them as tensors to keep them:" + names);
}

std::vector<TensorEntry> chooseTensors(const TensorFile &whole, const ConversionOptions &options,
                                       std::vector<std::string> &omissions) {
  const TensorFile file = options.key.empty() ? whole : whole.select(options.key);
  std::vector<TensorEntry> entries = file.tensors();
  std::erase_if(entries, [](const TensorEntry &entry) { return !entry.unsupported.empty(); });
  const std::string unsupported = listUnsupported(file);
  if (entries.empty())
    throw FileError(file.path(), unsupported.empty()
                                     ? "holds no tensors"
                                     : "holds only tensors that tcc cannot hold:" + unsupported);

  if (!unsupported.empty() && !options.skipsUnsupported)
    throw FileError(file.path(), "has tensors that tcc cannot hold:" + unsupported +
                                     "\nTo convert the others without them, add "
                                     "--skip-unsupported");

  std::error_code ignored;
  if (std::filesystem::equivalent(file.path(), options.output, ignored) &&
      (entries.size() < whole.tensors().size() || !whole.otherValues().empty()))
    throw FileError(file.path(), "converting it in place would lose a part of it; write the "
                                 "result to another file");
  if (!unsupported.empty())
    omissions.push_back(printable(file.path()) +
                        ": leaving out what tcc cannot hold:" + unsupported);
  warnOfNumPyArrays(file, omissions);
  return entries;
}

} // namespace

Conversion prepareConversion(const TensorFile &file, const ConversionOptions &options,
                             Saver &saver) {
  const std::optional<DType> dtype = options.dtype;
  const Compression compression = options.compression;
  Conversion conversion;
  std::vector<TensorEntry> entries = chooseTensors(file, options, conversion.omissions);
  if (saver.format() == FileFormat::Npy && entries.size() > 1)
    throw FileError(file.path(), "has " + countedNoun(entries.size(), "tensor") +
                                     ", but an .npy file holds one; choose it with --key, or "
                                     "write .npz");

  // As in model.half(): a float type would ruin the indices and counters among the weights.
  auto holdsFloats = [](const TensorEntry &entry) { return isFloat(entry.dtype); };
  const bool keepsIntegers =
      dtype && isFloat(*dtype) && !options.castsAll && std::ranges::any_of(entries, holdsFloats);
  size_t kept = 0;
  size_t widened = 0;
  size_t widenedFloat8 = 0;
  for (TensorEntry &entry : entries) {
    if (entry.float8 && !dtype && saver.holds(*entry.float8)) {
      saver.push({entry.asStored(), entry.storedType(), compression, {}, entry.float8});
      continue;
    }
    const bool keep = keepsIntegers && !holdsFloats(entry);
    const DType type = keep ? entry.dtype : dtype.value_or(entry.dtype);
    kept += keep;
    if (entry.float8 && !dtype)
      ++widenedFloat8;
    else
      widened += saver.storedType(type) != type;
    saver.push({std::move(entry), type, compression});
  }

  if (kept > 0)
    conversion.changes.push_back("kept the type of " + countedNoun(kept, "integer or bool tensor") +
                                 "; --cast-all casts those too");
  if (widened > 0)
    conversion.changes.push_back("wrote " + countedNoun(widened, "bf16 tensor") +
                                 " as f32, with the same values, because NumPy has no bf16");
  if (widenedFloat8 > 0)
    conversion.changes.push_back("wrote " + countedNoun(widenedFloat8, "float8 tensor") + " as " +
                                 std::string(dtypeName(saver.storedType(Float8::widened))) +
                                 ", with the same values, because the format lacks the type");
  if (compression.enabled() && saver.format() == FileFormat::TorchZip)
    conversion.changes.push_back(printable(options.output) +
                                 ": torch.load(mmap=True) reads wrong values from a compressed "
                                 "file; load it without mmap, or leave out --compress");
  return conversion;
}

} // namespace tcc
