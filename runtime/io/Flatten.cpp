#include "runtime/io/Readers.h"

#include <unordered_set>

namespace tcc {
namespace {

using pickle::Kind;
using pickle::Value;

bool isContainer(const Value &value) {
  return value.isSequence() || value.kind == Kind::Set || value.kind == Kind::Dict ||
         value.kind == Kind::Object;
}

class Flattener {
public:
  Flattener(const TorchPickle &pickle, TensorFile &out)
      : pickle(pickle), out(out), stepsLeft(pickle.byteSize() + stepsForSharing) {}

  /// With `listed`, what is no tensor is kept as an other value.
  void visit(const Value &value, bool listed) {
    spend(1);
    if (addTensor(value))
      return;
    const size_t tensorsBefore = out.tensors().size();
    const bool entered = isContainer(value) && enter(value, listed);
    const bool shownByItsEntries = entered && value.kind == Kind::Dict;
    if (listed && !shownByItsEntries && out.tensors().size() == tensorsBefore)
      out.addOtherValue(currentName("value"), describe(value));
  }

private:
  /// A value takes at least one byte of a pickle, so only shared ones can make the walk longer
  /// than the pickle. A few levels of those describe a tree of any size.
  static constexpr size_t stepsForSharing = 200'000;

  void spend(size_t steps) {
    if (steps > stepsLeft)
      throw Error("its pickle repeats shared parts so often that it would expand like a bomb");
    stepsLeft -= steps;
  }

  void countNameBytes(size_t size) {
    if ((nameBytes += size) > limits::nameBytes)
      throw Error("its names are over the limit of " + formatBytes(limits::nameBytes));
  }

  std::string currentName(const char *nameOfRoot) {
    countNameBytes(path.size());
    return path.empty() ? nameOfRoot : path.substr(1);
  }

  bool addTensor(const Value &value) {
    if (value.kind != Kind::Object && value.kind != Kind::PersistentId)
      return false;
    const std::string_view name = path.empty() ? bareTensorName : std::string_view(path).substr(1);
    std::optional<TensorEntry> entry = inTensor(name, [&] { return pickle.asTensor(value); });
    if (!entry)
      return false;
    // {"a.b": x, "a": {"b": y}} and {1: x, "1": y} give one path twice.
    const std::string plain = currentName(bareTensorName);
    entry->name = plain;
    while (out.find(entry->name))
      entry->name = plain + "#" + std::to_string(++repeats[plain] + 1);
    out.add(std::move(*entry));
    return true;
  }

  /// Walks a container, unless that was done or is under way.
  bool enter(const Value &value, bool listed) {
    if (finished.contains(&value))
      return false;
    if (!open.insert(&value).second) {
      // Objects often point back to their owners. Plain data that contains itself has no names.
      if (openObjects > 0)
        return false;
      throw Error("its pickle is cyclic: " + quote(currentName("value")) + " contains itself");
    }
    if (open.size() > limits::pickleDepth)
      throw Error("its pickle is nested too deeply: more than " +
                  std::to_string(limits::pickleDepth) + " levels");

    const size_t tensorsBefore = out.tensors().size();
    bool repeatable = true;
    if (value.kind == Kind::Object) {
      ++openObjects;
      repeatable = visitObject(value);
      --openObjects;
    } else {
      visitChildren(value, listed && value.kind == Kind::Dict);
    }
    open.erase(&value);
    if (!repeatable || out.tensors().size() == tensorsBefore)
      finished.insert(&value);
    return true;
  }

  void visitChild(std::string_view key, const Value &child, bool listed) {
    countNameBytes(key.size());
    const size_t length = path.size();
    (path += '.') += key;
    visit(child, listed);
    path.resize(length);
  }

  void visitChildren(const Value &value, bool listed) {
    for (size_t i = 0; i < value.items.size(); ++i)
      visitChild(std::to_string(i), *value.items[i], false);
    for (size_t i = 0; i < value.entries.size(); ++i) {
      const auto [key, child] = value.entries[i];
      if (key->kind == Kind::String)
        visitChild(key->text, *child, listed);
      else
        visitChild(key->kind == Kind::Object ? std::to_string(i) : describe(*key), *child, listed);
    }
  }

  void visitModule(const Value &attributes) {
    std::unordered_set<std::string_view> transient;
    if (const Value *names = attributes.find("_non_persistent_buffers_set")) {
      spend(names->items.size());
      for (const Value *name : names->items)
        transient.insert(name->text);
    }
    for (const char *group : {"_parameters", "_buffers", "_modules"})
      if (const Value *members = attributes.find(group))
        for (const auto &[name, member] : members->entries) {
          spend(1);
          if (!transient.contains(name->text))
            visitChild(name->text, *member, false);
        }
  }

  /// Returns whether the object is a module, which has its tensors under every name that it has.
  /// Other objects can be linked so densely that they are walked only once.
  bool visitObject(const Value &object) {
    if (object.state) {
      spend(object.state->entries.size() / 8);
      if (object.state->find("_parameters") && object.state->find("_modules")) {
        visitModule(*object.state);
        return true;
      }
    }
    visitChildren(*object.arguments, false);
    visitChildren(object, false);
    if (object.state)
      visit(*object.state, false);
    return object.text.starts_with("__torch__.");
  }

  const TorchPickle &pickle;
  TensorFile &out;
  /// Each key, after a dot.
  std::string path;
  std::unordered_set<const Value *> open;
  std::unordered_set<const Value *> finished;
  std::unordered_map<std::string, int64_t> repeats;
  int64_t openObjects = 0;
  size_t stepsLeft;
  size_t nameBytes = 0;
};

} // namespace

void flatten(const TorchPickle &pickle, TensorFile &out) {
  Flattener(pickle, out).visit(pickle.root(), true);
}

} // namespace tcc
