#pragma once

#include "runtime/support/UsageError.h"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace tcc {

/// Calls `read`, whose failure is a mistake on the command line.
template <typename Read>
auto asUsage(const Read &read) {
  try {
    return read();
  } catch (const Error &error) {
    throw UsageError(error.what());
  }
}

struct Option {
  /// With its dashes: "--threads".
  std::string_view name;
  /// What the help calls the value; empty for a flag.
  std::string_view valueName;
  std::string_view help;
  /// Such as "-o".
  std::string_view shortName = "";
  bool repeatable = false;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

class Arguments;

struct Command {
  std::string_view name;
  /// What follows the name in the usage line: "MODEL -o OUT".
  std::string_view synopsis;
  std::string_view summary;
  /// More help, in lines of at most 80 columns.
  std::string_view details;
  /// The names of the operands that must be given.
  std::vector<std::string_view> operands;
  bool takesMoreOperands = false;
  std::vector<OptionGroup> groups;
  /// Throws `UsageError` or `Error`.
  void (*run)(const Arguments &);
};

/// A command's parsed words. Options go by their long names. Mistakes throw `UsageError`.
class Arguments {
public:
  Arguments(const Command &command, std::span<const std::string_view> words);

  const std::vector<std::string> &operands() const { return positional; }

  bool has(std::string_view option) const { return given.contains(option); }
  std::string value(std::string_view option, std::string_view fallback = "") const;
  std::string required(std::string_view option) const;
  std::vector<std::string> values(std::string_view option) const;
  int64_t integer(std::string_view option, int64_t fallback, int64_t least, int64_t most) const;

  /// Finite numbers separated by commas.
  std::vector<double> numbers(std::string_view option) const;
  double number(std::string_view option, double fallback) const;

  /// The index of the option's value among `choices`; 0 if it is not given.
  size_t choice(std::string_view option, const std::vector<std::string_view> &choices) const;

  void add(const Option &option, std::string_view value) { given[option.name].emplace_back(value); }

private:
  std::vector<std::string> positional;
  std::map<std::string_view, std::vector<std::string>> given;
};

std::string helpFor(const Command &command);

/// "; did you mean 'X'?" for the known word nearest to `word`, or nothing if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string_view> &known);

/// Extents as in "3x224x224". Throws `UsageError` naming `option`.
std::vector<int64_t> parseExtents(std::string_view text, std::string_view option);

Command compileCommand();
Command runCommand();
Command generateCommand();
Command predictCommand();
Command evaluateCommand();
Command trainCommand();
Command benchCommand();
Command inspectCommand();
Command convertCommand();

} // namespace tcc
