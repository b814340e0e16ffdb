#include "tools/tcc/SampleOptions.h"

#include "tools/tcc/CommandWording.h"
#include "tools/tcc/ImageOptions.h"

namespace tcc {
namespace {

SampleLayout checkedLayout(const Arguments &arguments, const std::function<SampleLayout()> &make) {
  try {
    return make();
  } catch (const Error &error) {
    throw FileError(arguments.operands()[0], std::string(error.what()) + "; use 'tcc run'");
  }
}

SampleFormat formatOf(const Arguments &arguments, SampleLayout layout) {
  SampleFormat format = {.layout = std::move(layout),
                         .userChoseSize = arguments.has("--resize") || arguments.has("--crop")};
  if (const std::optional<ImageLayout> image = SampleFormat::imageLayoutOf(format.layout)) {
    format.preprocessing = readPreprocessing(arguments, image->size, image->channels);
    const std::optional<Size> crop = format.preprocessing->crop;
    if (crop && SampleFormat::takesAnyImageSize(format.layout))
      format.preprocessing = readPreprocessing(arguments, *crop, image->channels);
    format.preprocessing->channelsLast = image->channelsLast;
  }
  return format;
}

} // namespace

Option batchSizeOption() {
  return {"--batch-size", "N",
          "samples in each call of a model with a run-time batch (default: 16)"};
}

int64_t readBatchSize(const Arguments &arguments) {
  return arguments.integer("--batch-size", defaultPredictionBatch, 1, 1 << 20);
}

Option oneBasedOption() { return {"--one-based", "", "class numbers start at 1, not at 0"}; }

std::vector<Option> labelOptions() {
  return {
      {"--labels", "Y", "a tensor file or text: a class, or the output's values, for each sample"},
      {"--loss", "LOSS",
       "cross_entropy, nll, bce, bce_with_logits, mse or l1 (default: as suits the labels)"},
      {"--classes", "FILE", "class names, one per line or as JSON"},
      oneBasedOption()};
}

LabelOptions readLabelOptions(const Arguments &arguments) {
  LabelOptions options = {.firstClass = arguments.has("--one-based"), .wording = &commandWording()};
  if (arguments.has("--loss"))
    options.loss = LossKind(arguments.choice("--loss", lossNames()));
  return options;
}

SampleFormat readSampleFormat(const Arguments &arguments, const Module &module) {
  return formatOf(arguments, checkedLayout(arguments, [&] { return layoutOf(module); }));
}

SampleFormat readSampleFormat(const Arguments &arguments, const Model &model) {
  SampleLayout layout = checkedLayout(arguments, [&] { return SampleLayout(model.calls); });
  layout.mostOpenSamples = readBatchSize(arguments);
  return formatOf(arguments, std::move(layout));
}

} // namespace tcc
