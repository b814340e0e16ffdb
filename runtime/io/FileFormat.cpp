#include "runtime/io/FileFormat.h"

#include "runtime/io/Pt2Weights.h"
#include "runtime/io/Readers.h"
#include "runtime/support/Failure.h"

#include <algorithm>
#include <array>

namespace tcc {
namespace {

using namespace std::string_view_literals;

struct Description {
  std::string_view name;
  std::string_view phrase;
  std::string_view remedy;
};

/// In the order of FileFormat.
constexpr std::array<Description, 25> descriptions = {{
    {"unknown", "in an unknown format", ""},
    {"empty", "empty", "copy or download it again"},
    {"git-lfs-pointer", "a Git LFS pointer", "fetch the real file with 'git lfs pull'"},
    {"html", "a web page", "download the file itself, not the page that links to it"},
    {"gzip", "compressed with gzip", "unpack it first"},
    {"zip", "a zip archive of other files", "unpack it first"},
    {"pickle", "a plain Python pickle", "write it with torch.save"},
    {"torch-zip", "a PyTorch checkpoint", ""},
    {"torch-legacy", "a PyTorch checkpoint", ""},
    {"torch-tar", "a tar archive, as the first PyTorch checkpoints were", ""},
    {"safetensors", "a safetensors checkpoint", ""},
    {"shard-index", "the index of a sharded checkpoint", ""},
    {"npy", "a NumPy array", ""},
    {"npz", "an archive of NumPy arrays", ""},
    {"idx", "an IDX array", ""},
    {"ftz", "an .ftz checkpoint", ""},
    {"pt2", "a torch.export model", ""},
    {"torchscript", "a TorchScript model", ""},
    {"onnx", "an ONNX model", ""},
    {"mlir", "MLIR text", ""},
    {"mlir-bytecode", "MLIR bytecode", ""},
    {"elf", "compiled code", ""},
    {"coff", "compiled code for Windows", ""},
    {"wasm", "a WebAssembly module", ""},
    {"static-library", "a static library", ""},
}};
static_assert(descriptions.size() == static_cast<size_t>(FileFormat::StaticLibrary) + 1);

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool isText(std::string_view bytes) {
  return std::ranges::none_of(bytes, [](unsigned char c) { return c < '\t'; });
}

FileFormat detectZip(const InputFile &file) {
  const ZipArchive archive = ZipArchive(file).torchRoot();
  if (archive.contains("archive_format") || !findPt2Graph(archive).empty())
    return FileFormat::Pt2;
  if (archive.contains("data.pkl"))
    return archive.contains("constants.pkl") ? FileFormat::TorchScript : FileFormat::TorchZip;
  const std::vector<std::string> names = archive.names();
  auto isArray = [](const std::string &name) { return name.ends_with(".npy"); };
  return names.empty() || std::ranges::any_of(names, isArray) ? FileFormat::Npz
                                                              : FileFormat::OtherZip;
}

/// The stream starts with a pickle of one number, in binary or in decimal.
bool isLegacyStream(std::string_view head) {
  head = head.substr(0, 32);
  return contains(head, "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") ||
         contains(head, "L119547037146038801333356");
}

/// A binary length, and then JSON.
bool isSafetensors(std::string_view head) {
  if (head.size() <= 8 || head[8] != '{')
    return false;
  auto isAscii = [](unsigned char c) { return c >= '\t' && c < 0x7f; };
  return head.substr(4, 4) == "\0\0\0\0"sv ||
         (head.substr(9, 1) == "\"" && !std::ranges::all_of(head.substr(0, 8), isAscii));
}

/// Protobuf has no magic number. A model starts with its IR version and another of its fields.
bool isOnnx(std::string_view head) {
  return head.size() > 2 && head[0] == '\x08' && static_cast<uint8_t>(head[1]) < 0x80 &&
         contains("\x12\x1a\x22\x28\x32\x3a\x42\x72", head.substr(2, 1));
}

FileFormat detectText(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf"))
    text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.starts_with("version ") && contains(text, "oid sha256:"))
    return FileFormat::GitLfsPointer;
  if (text.starts_with("version ") && contains(text.substr(0, 60), "git-lfs"))
    return FileFormat::GitLfsPointer;
  if (text.starts_with("<!") || text.starts_with("<html") || text.starts_with("<HTML"))
    return FileFormat::Html;
  if (text.starts_with('{') && contains(text, "\"weight_map\""))
    return FileFormat::ShardIndex;
  if (contains(text, "func.func") || contains(text, "builtin.module") ||
      contains(text, "module {") || contains(text, "module @") ||
      contains(text, "module attributes"))
    return FileFormat::MlirText;
  return FileFormat::Unknown;
}

} // namespace

FileFormat detectFormat(const InputFile &file) {
  const std::string bytes = file.head(64 << 10);
  const std::string_view head = bytes;
  if (head.empty())
    return FileFormat::Empty;
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6"))
    return detectZip(file);

  constexpr std::array<std::pair<std::string_view, FileFormat>, 8> magicNumbers = {{
      {"\x93NUMPY", FileFormat::Npy},
      {"FASTTENSOR", FileFormat::Ftz},
      {"\177ELF", FileFormat::Elf},
      {"MZx\0\1\0\0\0"sv, FileFormat::Coff},
      {"MZ\x90\0\3\0\0\0"sv, FileFormat::Coff},
      {"\0asm\1\0\0\0"sv, FileFormat::Wasm},
      {"!<arch>\n", FileFormat::StaticLibrary},
      {"ML\xefR", FileFormat::MlirBytecode},
  }};
  for (const auto &[magic, format] : magicNumbers)
    if (head.starts_with(magic))
      return format;

  if (isLegacyStream(head))
    return FileFormat::TorchLegacy;
  // A safetensors file may start with any byte, so it goes before the short signatures.
  if (isSafetensors(head))
    return FileFormat::Safetensors;
  if (isOnnx(head))
    return FileFormat::Onnx;
  if (isText(head))
    return detectText(head);
  if (head.size() > 262 && head.substr(257, 5) == "ustar")
    return FileFormat::TorchTar;
  if (head.starts_with("\x64\x86"))
    return FileFormat::Coff;
  if (isIdx(head))
    return FileFormat::Idx;
  if (head.starts_with("\x1f\x8b"))
    return FileFormat::Gzip;
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5)
    return FileFormat::PlainPickle;
  return FileFormat::Unknown;
}

std::string_view formatName(FileFormat format) {
  return descriptions[static_cast<size_t>(format)].name;
}

bool isTensorFormat(FileFormat format) {
  return format >= FileFormat::TorchZip && format <= FileFormat::Ftz;
}

void rejectFormat(const InputFile &file, FileFormat format, std::string_view wanted) {
  const Description &description = descriptions[static_cast<size_t>(format)];
  std::string message = "is " + std::string(description.phrase) + ", not " + std::string(wanted);
  if (format == FileFormat::Unknown)
    message = "is not " + std::string(wanted) + " in any format that tcc knows, or it is truncated";
  else if (!description.remedy.empty())
    message += "; " + std::string(description.remedy);
  else if (isTensorFormat(format) && format != FileFormat::Npy && format != FileFormat::Idx)
    message += ": it holds weights but no graph. Build the model in Python, load the weights into "
               "it, and export it:\n"
               "  torch.export.save(torch.export.export(model.eval(), (example_input,)), "
               "\"model.pt2\")\n"
               "Then compile model.pt2; --weights gives it the weights of any checkpoint";
  throw FileError(file.name(), message);
}

} // namespace tcc
