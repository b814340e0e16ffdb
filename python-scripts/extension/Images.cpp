#include "python-scripts/extension/Extension.h"
#include "runtime/image/ImageFolder.h"
#include "runtime/image/Preprocess.h"
#include "runtime/support/Failure.h"

#include <span>

namespace tcc::python {
namespace {

std::span<float> floatsOf(const Buffer &buffer) {
  return {static_cast<float *>(buffer.view.buf), buffer.view.len / sizeof(float)};
}

void replace(std::optional<Size> &step, Size given) {
  if (given.height >= 0)
    step = given.height ? std::optional(given) : std::nullopt;
}

void replace(std::vector<float> &perChannel, std::span<const float> given) {
  for (size_t i = 0; i < perChannel.size() && !given.empty(); ++i)
    perChannel[i] = given[i % given.size()];
}

} // namespace

Object imageLayout(PyObject *arguments) {
  std::vector<int64_t> sample;
  for (Py_ssize_t i = 0; i < PyTuple_Size(arguments); ++i) {
    sample.push_back(PyLong_AsLongLong(PyTuple_GetItem(arguments, i)));
    checked(!PyErr_Occurred());
  }
  const std::optional<ImageLayout> layout = ImageLayout::of(sample);
  if (!layout)
    return own(Py_NewRef(Py_None));
  return own(Py_BuildValue("llli", layout->size.height, layout->size.width, layout->channels,
                           int(layout->channelsLast)));
}

Object listImages(PyObject *arguments) {
  const char *folder;
  checked(PyArg_ParseTuple(arguments, "y", &folder));
  const std::vector<std::string> paths = listSampleFiles(folder, ImagesBy::Name);
  return tupleOf(paths.size(), [&](size_t i) { return own(PyBytes_FromString(paths[i].c_str())); });
}

Object prepareImage(PyObject *arguments) {
  const char *name, *encoded;
  Py_ssize_t encodedSize;
  Buffer values, mean, deviation;
  Size input, resize, crop;
  int channels, channelsLast, stretch, bicubic;
  checked(PyArg_ParseTuple(arguments, "yy#w*(llip)(llp)(ll)py*y*", &name, &encoded, &encodedSize,
                           &values.view, &input.height, &input.width, &channels, &channelsLast,
                           &resize.height, &resize.width, &stretch, &crop.height, &crop.width,
                           &bicubic, &mean.view, &deviation.view));
  if (std::ssize(floatsOf(values)) != input.height * input.width * channels)
    throw Error("the array does not have the image's size");

  Preprocessing steps(input, channels);
  steps.channelsLast = channelsLast;
  steps.stretch = stretch;
  steps.interpolation = bicubic ? Interpolation::Bicubic : Interpolation::Bilinear;
  replace(steps.resize, resize);
  replace(steps.crop, crop);
  replace(steps.mean, floatsOf(mean));
  replace(steps.deviation, floatsOf(deviation));
  inFile(name, [&] {
    WithoutGil released;
    InputFile file(name, Bytes::copyOf({encoded, size_t(encodedSize)}));
    steps.apply(readImage(file, channels), floatsOf(values).data());
  });
  return own(Py_NewRef(Py_None));
}

} // namespace tcc::python
