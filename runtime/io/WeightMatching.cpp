#include "runtime/io/WeightMatching.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace tcc {
namespace {

using Names = std::vector<std::string>;

/// `name` without what DataParallel, torch.compile and FSDP add to it.
std::string unwrapped(std::string_view name) {
  std::string out;
  for (size_t dot; (dot = name.find('.')) != std::string_view::npos; name.remove_prefix(dot + 1)) {
    const std::string_view part = name.substr(0, dot);
    if (part != "module" && part != "_orig_mod" && part != "_fsdp_wrapped_module" &&
        part != "_checkpoint_wrapped_module")
      out += name.substr(0, dot + 1);
  }
  return out += name;
}

/// Unwraps the names on both sides, unless that would make two on one side equal.
void unwrapAll(Names &saved, Names &model) {
  auto tryUnwrap = [](const Names &names) -> std::optional<Names> {
    Names out;
    std::unordered_set<std::string> seen;
    for (const std::string &name : names)
      if (!seen.insert(out.emplace_back(unwrapped(name))).second)
        return std::nullopt;
    return out;
  };
  std::optional<Names> plainSaved = tryUnwrap(saved);
  std::optional<Names> plainModel = tryUnwrap(model);
  if (plainSaved && plainModel) {
    saved = std::move(*plainSaved);
    model = std::move(*plainModel);
  }
}

/// Old checkpoints lack batch norm's counter, and PyTorch lets them.
bool isRequired(const WantedWeight &weight) {
  return weight.required && !weight.name.ends_with("num_batches_tracked");
}

/// Before PyTorch 0.4, a scalar had the shape 1.
bool fits(const TensorEntry &entry, const WantedWeight &weight) {
  return entry.shape() == weight.shape || (weight.shape.empty() && entry.shape() == Extents{1});
}

class Matcher {
public:
  Matcher(const TensorFile &checkpoint, const std::vector<WantedWeight> &wanted)
      : entries(checkpoint.tensors()), wanted(wanted) {
    for (const TensorEntry &entry : entries)
      savedNames.push_back(entry.name);
    for (const WantedWeight &weight : wanted)
      modelNames.push_back(weight.name);
    unwrapAll(savedNames, modelNames);
    for (size_t i = 0; i < modelNames.size(); ++i)
      modelIndex.emplace(modelNames[i], i);
  }

  /// Finds the prefixes, one on each side, without which the most names agree.
  void align(const std::string &key) {
    int64_t bestScore = 0;
    Names rivals;
    for (const std::string &candidate : modelPrefixes())
      for (const auto &[prefix, score] : scorePrefixes(candidate)) {
        if (score > bestScore) {
          bestScore = score;
          savedPrefix = prefix;
          modelPrefix = candidate;
          rivals.clear();
        }
        if (score == bestScore && candidate == modelPrefix && !savedPrefix.empty())
          rivals.push_back(prefix);
      }
    if (rivals.size() < 2)
      return;
    std::string list;
    for (const std::string &rival : rivals)
      list += (list.empty() ? "" : ", ") + quote((key.empty() ? "" : key + ".") + keyOf(rival));
    throw Error("it has weights for this model under each of " + list +
                "; choose one with --weights-key");
  }

  void pair() {
    matched.resize(wanted.size());
    offered.resize(wanted.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      const TensorEntry &entry = entries[i];
      if (!savedNames[i].starts_with(savedPrefix)) {
        ++outside;
        continue;
      }
      const auto found = modelIndex.find(modelPrefix + savedNames[i].substr(savedPrefix.size()));
      if (found != modelIndex.end())
        offer(entry, found->second);
      else if (!entry.name.ends_with("num_batches_tracked"))
        extra.push_back(printable(entry.name) + " (" + formatShape(entry.shape()) + ")");
    }
    shareAmongTied();
    for (size_t i = 0; i < wanted.size(); ++i)
      if (!offered[i] && isRequired(wanted[i]))
        missing.push_back(printable(wanted[i].name) + " (" + formatShape(wanted[i].shape) + ")");
  }

  /// Every mismatch, a line each; empty if there is none.
  std::string problems() const {
    std::string text;
    auto list = [&](const Names &lines, const char *heading) {
      if (!lines.empty())
        text += "\n" + countedNoun(lines.size(), "tensor") + " " + heading + ":";
      for (const std::string &line : lines)
        text += "\n  " + line;
    };
    list(missing, "missing from the checkpoint");
    list(extra, "extra, which the model does not have");
    list(misshapen, "of the wrong shape");
    list(unsupported, "of a kind that tcc cannot hold");
    return text;
  }

  /// Says which part of the checkpoint was used, if it has others.
  std::string choice() const {
    if (outside == 0)
      return "";
    return "took the weights under " + quote(keyOf(savedPrefix)) + ", and left out " +
           countedNoun(outside, "other tensor");
  }

  std::vector<std::optional<TensorEntry>> matched;

private:
  /// The prefix as the checkpoint spells it, which is what --weights-key takes.
  std::string keyOf(const std::string &prefix) const {
    for (size_t i = 0; i < entries.size(); ++i) {
      const std::string &name = entries[i].name;
      if (savedNames[i].starts_with(prefix))
        for (size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;)
          if (unwrapped(name.substr(0, dot + 1)) == prefix)
            return name.substr(0, dot);
    }
    return prefix.substr(0, prefix.size() - 1);
  }

  /// The empty prefix, and those that a module wrapped around the model gives all its weights.
  /// What is left must still name layers: a bare "weight" could be any layer's.
  Names modelPrefixes() const {
    Names required;
    for (size_t i = 0; i < wanted.size(); ++i)
      if (wanted[i].required)
        required.push_back(modelNames[i]);
    Names prefixes = {""};
    if (required.empty())
      return prefixes;
    for (size_t dot = 0; (dot = required[0].find('.', dot + 1)) != std::string::npos;) {
      const std::string prefix = required[0].substr(0, dot + 1);
      auto hasPrefix = [&](const std::string &name) { return name.starts_with(prefix); };
      auto namesLayer = [&](const std::string &name) { return name.rfind('.') > dot; };
      if (std::ranges::all_of(required, hasPrefix) && std::ranges::any_of(required, namesLayer))
        prefixes.push_back(prefix);
    }
    return prefixes;
  }

  /// Scores each prefix of the saved names: a point for a name that agrees, and one for its shape.
  std::map<std::string, int64_t> scorePrefixes(const std::string &candidate) const {
    constexpr int deepestNesting = 16;
    std::map<std::string, int64_t> scores;
    for (size_t i = 0; i < entries.size(); ++i) {
      const std::string &name = savedNames[i];
      size_t start = 0;
      for (int depth = 0; depth < deepestNesting; ++depth) {
        if (auto found = modelIndex.find(candidate + name.substr(start)); found != modelIndex.end())
          scores[name.substr(0, start)] += 1 + fits(entries[i], wanted[found->second]);
        start = name.find('.', start) + 1;
        if (start == 0)
          break;
      }
    }
    return scores;
  }

  void offer(const TensorEntry &entry, size_t index) {
    const WantedWeight &weight = wanted[index];
    offered[index] = true;
    if (!entry.unsupported.empty()) {
      unsupported.push_back(printable(entry.name) + " is " + printable(entry.unsupported));
    } else if (!fits(entry, weight)) {
      misshapen.push_back(printable(entry.name) + " is " + formatShape(entry.shape()) +
                          ", but the model's is " + formatShape(weight.shape));
    } else {
      matched[index] = entry;
      matched[index]->layout.shape = weight.shape;
      matched[index]->layout.strides.resize(weight.shape.size());
    }
  }

  void shareAmongTied() {
    auto groupOf = [&](size_t i) -> const std::string & {
      return wanted[i].tiedTo.empty() ? wanted[i].name : wanted[i].tiedTo;
    };
    std::unordered_map<std::string, size_t> matchedMember;
    for (size_t i = 0; i < wanted.size(); ++i)
      if (matched[i])
        matchedMember.emplace(groupOf(i), i);
    for (size_t i = 0; i < wanted.size(); ++i)
      if (auto found = matchedMember.find(groupOf(i)); !offered[i] && found != matchedMember.end())
        offer(*matched[found->second], i);
  }

  const std::vector<TensorEntry> &entries;
  const std::vector<WantedWeight> &wanted;
  Names savedNames;
  Names modelNames;
  std::unordered_map<std::string, size_t> modelIndex;
  std::string savedPrefix;
  std::string modelPrefix;

  std::vector<bool> offered;
  size_t outside = 0;
  Names missing;
  Names extra;
  Names misshapen;
  Names unsupported;
};

} // namespace

WeightMatch matchWeights(const TensorFile &checkpoint, const std::string &key,
                         const std::vector<WantedWeight> &wanted, bool allowPartial) {
  return inFile(checkpoint.path(), [&] {
    const TensorFile selected = key.empty() ? checkpoint : checkpoint.select(key);
    Matcher matcher(selected, wanted);
    matcher.align(key);
    matcher.pair();

    const std::string problems = matcher.problems();
    const size_t count =
        std::ranges::count_if(matcher.matched, [](const auto &entry) { return entry.has_value(); });
    if (!problems.empty() && count == 0)
      throw Error("none of its tensors fits the model" + problems +
                  "\nCheck that it is a checkpoint of this model, or choose a part of it with "
                  "--weights-key");
    if (!problems.empty() && !allowPartial)
      throw Error("its tensors do not fit the model" + problems +
                  "\nTo load those that fit, and keep the model's own for the rest, add "
                  "--partial-weights");

    std::string warning = matcher.choice();
    if (!problems.empty())
      warning += (warning.empty() ? "loaded " : "; loaded ") + std::to_string(count) +
                 " of the model's " + countedNoun(wanted.size(), "tensor") + problems;
    if (!warning.empty())
      warning = printable(checkpoint.path()) + ": " + warning;
    return WeightMatch{std::move(matcher.matched), std::move(warning)};
  });
}

} // namespace tcc
