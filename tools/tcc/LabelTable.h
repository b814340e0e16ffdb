#pragma once

#include <string>
#include <vector>

namespace tcc {

/// The labels of a text file: rows of numbers, or else a class's name for each sample.
struct LabelTable {
  std::vector<double> numbers;
  int64_t columns = 1;
  std::vector<std::string> names;
};

/// Reads a list or CSV, less any heading and any column of row numbers. Rows that start with the
/// names of `images` are put into their order. Throws `Error`.
LabelTable readLabelTable(const std::string &path, int64_t samples,
                          const std::vector<std::string> &images,
                          const std::vector<std::string> &classNames);

} // namespace tcc
