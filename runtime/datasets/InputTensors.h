#pragma once

#include "runtime/io/TensorFile.h"
#include "runtime/model/Model.h"

#include <functional>

namespace tcc {

/// An input's type and shape, for messages.
using DescribeInput = std::function<std::string(size_t)>;

/// The entry of `file` for each of the model's inputs: by name, or in order where the file gives
/// none, as with numpy.savez(file, a, b) or a saved tuple.
std::vector<TensorEntry> entriesForInputs(std::span<const tcc_port> inputs,
                                          const DescribeInput &describe, const TensorFile &file);

/// The model's inputs from one file each, or from one file for all. Types and shapes are checked.
std::vector<Tensor> readInputs(const Model &model, const std::string &modelPath,
                               std::span<const std::string> paths);

} // namespace tcc
