#include "runtime/io/Conversion.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"
#include "tools/tcc/Command.h"
#include "tools/tcc/Terminal.h"

#include <algorithm>
#include <utility>

namespace tcc {
namespace {

std::optional<DType> readDType(const Arguments &arguments) {
  if (!arguments.has("--dtype")) {
    if (arguments.has("--cast-all"))
      throw UsageError("--cast-all needs --dtype");
    return std::nullopt;
  }
  if (const std::optional<DType> type = parseDType(arguments.value("--dtype")))
    return type;
  throw UsageError("the type " + quote(arguments.value("--dtype")) +
                   " is unknown; use bool, u8, i8, i16, i32, i64, f16, bf16, f32 or f64");
}

void save(const Saver &saver, const std::string &path) {
  StatusLine status;
  uint64_t shown = UINT64_MAX;
  saver.save([&](uint64_t done, uint64_t total) {
    const uint64_t percent = done / (total / 100 + 1);
    if (std::exchange(shown, percent) != percent)
      status.show(std::to_string(percent) + "% of " + formatBytes(total) + " to " + path);
  });
}

void convert(const Arguments &arguments) {
  const std::string output = arguments.required("--output");
  const std::optional<DType> dtype = readDType(arguments);
  Saver saver = asUsage([&] { return Saver(output); });
  const Compression compression = asUsage([&] {
    const Compression parsed = Compression::parse(arguments.value("--compress", "none"));
    saver.checkCompression(parsed);
    return parsed;
  });

  const ConversionOptions options = {.output = output,
                                     .key = arguments.value("--key"),
                                     .dtype = dtype,
                                     .castsAll = arguments.has("--cast-all"),
                                     .skipsUnsupported = arguments.has("--skip-unsupported"),
                                     .compression = compression};
  const Conversion conversion =
      prepareConversion(TensorFile::open(arguments.operands()[0]), options, saver);
  std::ranges::for_each(conversion.omissions, printWarning);
  save(saver, output);
  std::ranges::for_each(conversion.changes, printWarning);
}

} // namespace

Command convertCommand() {
  return {
      .name = "convert",
      .synopsis = "IN -o OUT",
      .summary = "Convert between tensor files",
      .details =
          "IN is a torch.save, safetensors, .npy, .npz or .ftz file, a shard index, or a .pt2\n"
          "or TorchScript model. OUT gets its tensors, with nested names joined by dots.",
      .operands = {"IN"},
      .groups =
          {{"Options",
            {{"--output", "OUT", ".safetensors, .pt, .pth, .bin, .ckpt, .npy, .npz or .ftz", "-o"},
             {"--key", "KEY", "take only this nested entry, or this tensor"},
             {"--dtype", "TYPE", "cast to bool, u8, i8, i16, i32, i64, f16, bf16, f32 or f64"},
             {"--cast-all", "", "with a float TYPE, also cast integers that come with floats"},
             {"--skip-unsupported", "",
              "leave out tensors that tcc cannot hold, such as sparse ones"},
             {"--compress", "ALGO[:LEVEL]",
              "gzip, zlib, deflate or none, at level 0 to 9; for .ftz, .npz and .pt"}}}},
      .run = convert};
}

} // namespace tcc
