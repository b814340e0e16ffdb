#include "tools/tcc/Command.h"

#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tcc {
namespace {

const Option &findOption(const Command &command, std::string_view name) {
  std::vector<std::string_view> known;
  for (const OptionGroup &group : command.groups) {
    for (const Option &option : group.options) {
      if (name == option.name || name == option.shortName)
        return option;
      known.push_back(option.name);
    }
  }
  throw UsageError("unknown option " + quote(name) + suggestion(name, known));
}

std::string optionHelp(const Option &option) {
  constexpr size_t indent = 26, width = 80;
  std::string text = "  ";
  if (!option.shortName.empty())
    text += std::string(option.shortName) + ", ";
  text += std::string(option.name) + " " + std::string(option.valueName);
  size_t lineStart = 0;
  for (llvm::StringRef word : llvm::split(option.help, ' ')) {
    bool first = word.data() == option.help.data();
    if (text.size() - lineStart + (first ? width - indent : word.size()) >= width) {
      text += '\n';
      lineStart = text.size();
    }
    text.resize(std::max(text.size() + 1, lineStart + indent), ' ');
    text += word;
  }
  return text + '\n';
}

} // namespace

Arguments::Arguments(const Command &command, std::span<const std::string_view> words) {
  bool optionsEnded = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (optionsEnded || word.size() < 2 || word[0] != '-') {
      positional.emplace_back(word);
      continue;
    }
    if (word == "--") {
      optionsEnded = true;
      continue;
    }

    size_t equals = word.find('=');
    const Option &option = findOption(command, word.substr(0, equals));
    std::string name(option.name);
    std::string_view value;
    if (equals != word.npos)
      value = word.substr(equals + 1);
    else if (!option.valueName.empty() && i + 1 < words.size() && !words[i + 1].starts_with("--"))
      value = words[++i];
    if (option.valueName.empty() && equals != word.npos)
      throw UsageError(name + " takes no value");
    if (!option.valueName.empty() && value.empty())
      throw UsageError(name + " needs a value: " + std::string(option.valueName));
    if (has(option.name) && !option.repeatable && !option.valueName.empty())
      throw UsageError(name + " is given twice");
    add(option, value);
  }

  if (positional.size() < command.operands.size())
    throw UsageError(std::string(command.operands[positional.size()]) + " is missing");
  if (positional.size() > command.operands.size() && !command.takesMoreOperands)
    throw UsageError("unexpected argument " + quote(positional[command.operands.size()]));
}

std::string Arguments::value(std::string_view option, std::string_view fallback) const {
  return has(option) ? given.at(option).back() : std::string(fallback);
}

std::string Arguments::required(std::string_view option) const {
  if (!has(option))
    throw UsageError((option == "--output" ? "-o OUT" : std::string(option)) + " is missing");
  return value(option);
}

std::vector<std::string> Arguments::values(std::string_view option) const {
  return has(option) ? given.at(option) : std::vector<std::string>();
}

int64_t Arguments::integer(std::string_view option, int64_t fallback, int64_t least,
                           int64_t most) const {
  int64_t number = fallback;
  if (has(option) &&
      (!llvm::to_integer(value(option), number, 10) || number < least || number > most))
    throw UsageError(std::string(option) + " must be a whole number from " + std::to_string(least) +
                     " to " + std::to_string(most) + ", not " + quote(value(option)));
  return number;
}

std::vector<double> Arguments::numbers(std::string_view option) const {
  std::vector<double> list;
  if (!has(option))
    return list;
  std::string text = value(option);
  for (llvm::StringRef item : llvm::split(llvm::StringRef(text).trim("[]() "), ',')) {
    double &number = list.emplace_back();
    if (item.trim().empty() || !llvm::to_float(item.trim(), number) || !std::isfinite(number))
      throw UsageError(std::string(option) + " takes numbers, not " + quote(text));
  }
  return list;
}

double Arguments::number(std::string_view option, double fallback) const {
  double number = fallback;
  if (has(option) && (!llvm::to_float(value(option), number) || !std::isfinite(number)))
    throw UsageError(std::string(option) + " takes a number such as 0.01, not " +
                     quote(value(option)));
  return number;
}

size_t Arguments::choice(std::string_view option,
                         const std::vector<std::string_view> &choices) const {
  std::string text = llvm::StringRef(value(option, choices[0])).lower();
  llvm::replace(text, '-', '_');
  if (auto found = llvm::find(choices, text); found != choices.end())
    return found - choices.begin();
  throw UsageError(std::string(option) + " must be " +
                   llvm::join(choices.begin(), choices.end() - 1, ", ") + " or " +
                   std::string(choices.back()) + ", not " + quote(value(option)));
}

std::string helpFor(const Command &command) {
  std::string text = "Usage: tcc " + std::string(command.name) + " " +
                     std::string(command.synopsis) + " [options]\n\n" +
                     std::string(command.summary) + ".\n" + std::string(command.details) + "\n";
  for (const OptionGroup &group : command.groups) {
    text += "\n" + std::string(group.title) + ":\n";
    for (const Option &option : group.options)
      text += optionHelp(option);
  }
  return text;
}

std::string suggestion(std::string_view word, const std::vector<std::string_view> &known) {
  std::string text;
  size_t nearest = std::min<size_t>(3, word.size() / 2 + 1);
  for (std::string_view candidate : known) {
    size_t distance = llvm::StringRef(word).edit_distance(candidate);
    if (distance < nearest) {
      nearest = distance;
      text = "; did you mean " + quote(candidate) + "?";
    }
  }
  return text;
}

std::vector<int64_t> parseExtents(std::string_view text, std::string_view option) {
  std::vector<int64_t> extents;
  for (size_t start = 0; start <= text.size();) {
    size_t end = std::min(text.find_first_of("xX,", start), text.size());
    llvm::StringRef item = llvm::StringRef(text).slice(start, end).trim();
    int64_t &extent = extents.emplace_back();
    if (!llvm::to_integer(item, extent, 10) || extent < 0)
      throw UsageError(std::string(option) + ": " + quote(item) +
                       " is not an extent; write whole numbers, as in 3x224x224");
    start = end + 1;
  }
  return extents;
}

} // namespace tcc
