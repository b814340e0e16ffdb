#include "compiler/import/Problems.h"

#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace tcc {
namespace {

std::string describe(const Problem &problem) {
  std::string place = printable(problem.op);
  if (!problem.layers.empty())
    place = (problem.layers.size() == 1 ? "layer " : "layers ") + listSome(problem.layers) +
            (place.empty() ? "" : " (" + place + ")");
  return place.empty() ? problem.cause : place + ": " + problem.cause;
}

std::string describe(const std::map<std::string, std::vector<std::string>> &unsupported) {
  std::string message =
      "the model uses " + countedNoun(unsupported.size(), "op") + " that tcc does not support:";
  for (const auto &[op, uses] : unsupported) {
    message += "\n  " + printable(op) + ": " + countedNoun(uses.size(), "use");
    std::vector<std::string> layers;
    StringSet<> seen;
    for (const std::string &layer : uses)
      if (!layer.empty() && seen.insert(layer).second)
        layers.push_back(layer);
    if (!layers.empty())
      message += ", in " + listSome(layers);
  }
  return message + "\nRewrite those layers with the ops in docs/ops.md, or stop before them with "
                   "--output-layer.";
}

} // namespace

void Problems::note(StringRef layer, StringRef op, std::string cause) {
  auto [entry, isNew] = indexOfCause.try_emplace({op.str(), cause}, causes.size());
  if (isNew)
    causes.push_back({op.str(), std::move(cause)});
  if (!layer.empty() && notedLayers.emplace(entry->second, layer.str()).second)
    causes[entry->second].layers.push_back(layer.str());
}

void Problems::noteUnsupported(StringRef op, StringRef layer) {
  unsupported[op.str()].push_back(layer.str());
}

void Problems::addTo(ModelSummary &summary) const {
  summary.problems = causes;
  summary.unsupported = unsupported;
}

void Problems::reject() const {
  if (empty())
    return;
  std::vector<std::string> items;
  for (const Problem &problem : causes)
    items.push_back(describe(problem));
  if (!unsupported.empty())
    items.push_back(describe(unsupported));
  if (items.size() == 1)
    throw ProblemList(items.front());
  std::string message = countedNoun(items.size(), "problem") + " stop the model from compiling:";
  for (const std::string &item : items)
    message += "\n- " + join(split(item, '\n'), "\n  ");
  throw ProblemList(message);
}

std::string listSome(ArrayRef<std::string> names) {
  constexpr size_t shown = 3;
  std::string text = join(map_range(names.take_front(shown), quote), ", ");
  if (names.size() > shown)
    text += " and " + std::to_string(names.size() - shown) + " more";
  return text;
}

} // namespace tcc
