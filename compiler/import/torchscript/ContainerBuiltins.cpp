#include "compiler/import/torchscript/Builtins.h"

#include <algorithm>

namespace tcc::torchscript {
namespace {

using Call = const BuiltinCall &;
using Items = std::vector<Value>;

/// The items of an argument, which are about to be read through or moved.
Items &itemsOf(Call c, size_t index) {
  c.heap.spend(c[index].items().size());
  return c[index].items();
}

Value copyList(Call c) { return c.heap.list(c[0].items()); }

Value extend(Value list, Call c) {
  Items more = itemsOf(c, 1); // A copy, since it may be the same list.
  list.items().insert(list.items().end(), more.begin(), more.end());
  return list;
}

Items repeated(Call c) {
  Items items;
  for (int64_t i = 0; i < c[1].asInt() && !c[0].items().empty(); ++i)
    std::ranges::copy(itemsOf(c, 0), std::back_inserter(items));
  return items;
}

Items::iterator findItem(Call c) {
  return std::ranges::find_if(c[0].items(), [&](Value item) { return c.heap.equal(item, c[1]); });
}

int64_t indexOfItem(Call c) {
  auto found = findItem(c);
  if (found == c[0].items().end())
    throw Error("a list does not hold " + c.heap.toString(c[1]));
  return found - c[0].items().begin();
}

Value removeAt(Call c, int64_t index) {
  Items &items = c[0].items();
  auto position = items.begin() + wrapIndex(index, items.size());
  c.heap.spend((items.end() - position) / 16);
  Value item = *position;
  items.erase(position);
  return item;
}

Value sort(Value list, Call c) {
  Items &items = list.items();
  bool reverse = c.getOr(1, false).asBool();
  auto before = [&](Value a, Value b) { return isLess(c.heap, reverse ? b : a, reverse ? a : b); };
  // A heap sort stays within bounds even if NaN makes the order inconsistent.
  std::ranges::make_heap(items, before);
  std::ranges::sort_heap(items, before);
  return list;
}

Value extreme(Call c, bool largest) {
  auto less = [&](Value a, Value b) { return isLess(c.heap, a, b); };
  if (c.arguments.size() > 1)
    return c[std::ranges::lexicographical_compare(c[0].items(), c[1].items(), less) == largest];
  if (c[0].items().empty())
    throw Error("an empty list has no smallest or largest item");
  return largest ? std::ranges::max(c[0].items(), less) : std::ranges::min(c[0].items(), less);
}

Value sum(Call c) {
  Value total = 0;
  for (Value item : itemsOf(c, 0)) {
    Value operands[] = {total, item};
    total = (*Builtins::get().find("add", total))({c.heap, operands});
  }
  return total;
}

bool isTrue(Value number) { return number.asFloat() != 0; }

void addListBuiltins(Builtins &builtins) {
  auto add = [&](const char *name, Builtins::Handler handler) {
    builtins.add(Builtins::List, name, std::move(handler));
  };
  add("len", [](Call c) { return static_cast<int64_t>(c[0].items().size()); });
  add("list", copyList);
  add("copy", copyList);
  add("add", [](Call c) { return extend(copyList(c), c); });
  add("add_", [](Call c) { return extend(c[0], c); });
  add("extend", [](Call c) { return extend(c[0], c); });
  add("mul", [](Call c) { return c.heap.list(repeated(c)); });
  add("mul_", [](Call c) {
    c[0].items() = repeated(c);
    return c[0];
  });
  add("append", [](Call c) {
    c[0].items().push_back(c[1]);
    return c[0];
  });
  add("insert", [](Call c) {
    Items &items = c[0].items();
    int64_t size = items.size(), index = c[1].asInt();
    c.heap.spend(size / 16);
    items.insert(items.begin() + std::clamp(index < 0 ? index + size : index, int64_t{0}, size),
                 c[2]);
    return Value();
  });
  add("clear", [](Call c) {
    c[0].items().clear();
    return Value();
  });
  add("reverse", [](Call c) {
    std::ranges::reverse(itemsOf(c, 0));
    return Value();
  });
  add("slice", [](Call c) {
    Items items;
    for (size_t position : slicePositions(c, c[0].items().size()))
      items.push_back(c[0].items()[position]);
    return c.heap.list(std::move(items));
  });
  add("pop", [](Call c) { return removeAt(c, c.getOr(1, -1).asInt()); });
  add("Delete", [](Call c) { return removeAt(c, c[1].asInt()); });
  add("remove", [](Call c) { return removeAt(c, indexOfItem(c)); });
  add("index", indexOfItem);
  add("__contains__", [](Call c) { return findItem(c) != c[0].items().end(); });
  add("count", [](Call c) -> int64_t {
    return std::ranges::count_if(c[0].items(), [&](Value x) { return c.heap.equal(x, c[1]); });
  });
  add("sort", [](Call c) { return sort(c[0], c); });
  add("sorted", [](Call c) { return sort(copyList(c), c); });
  add("min", [](Call c) { return extreme(c, false); });
  add("max", [](Call c) { return extreme(c, true); });
  add("sum", sum);
  add("any", [](Call c) { return std::ranges::any_of(itemsOf(c, 0), isTrue); });
  add("all", [](Call c) { return std::ranges::all_of(itemsOf(c, 0), isTrue); });
  // The adaptive pools call this to fill in extents of None, which scripting does not allow.
  add("list_with_default", copyList);
  // Before PyTorch 1.5.
  add("select", [](Call c) { return c.heap.getItem(c[0], c[1]); });
}

template <typename Project>
Value listEntries(Call c, const Project &project) {
  Items items;
  for (const auto &[key, value] : c[0].asDict().entries)
    items.push_back(project(key, value));
  return c.heap.list(std::move(items));
}

Value update(Heap &heap, Value dict, Value source) {
  if (source.isSequence()) {
    for (Value pair : source.items())
      heap.setItem(dict, heap.getItem(pair, 0), heap.getItem(pair, 1));
  } else if (!source.isNone() && !source.isIdenticalTo(dict)) {
    for (const auto &[key, value] : source.asDict().entries)
      heap.setItem(dict, key, value);
  }
  return dict;
}

Value popEntry(Call c) {
  Dict &dict = c[0].asDict();
  Value *found = c.heap.find(dict, c[1]);
  if (!found)
    return c.arguments.size() > 2 ? c[2] : c.heap.getItem(c[0], c[1]);
  Value value = *found;
  c.heap.spend(dict.entries.size() / 16);
  dict.entries.erase(std::ranges::find_if(
      dict.entries, [&](const auto &entry) { return &entry.second == found; }));
  return value;
}

void addDictBuiltins(Builtins &builtins) {
  auto add = [&](const char *name, Builtins::Handler handler) {
    builtins.add(Builtins::Mapping, name, std::move(handler));
  };
  auto copy = [](Call c) { return update(c.heap, c.heap.dict(), c.getOr(0)); };
  builtins.add(Builtins::Anything, "dict", copy);
  add("copy", copy);
  add("update", [](Call c) { return update(c.heap, c[0], c[1]); });
  add("len", [](Call c) { return static_cast<int64_t>(c[0].asDict().entries.size()); });
  add("keys", [](Call c) { return listEntries(c, [](Value key, Value) { return key; }); });
  add("values", [](Call c) { return listEntries(c, [](Value, Value value) { return value; }); });
  add("items", [](Call c) {
    return listEntries(c, [&](Value key, Value value) { return c.heap.tuple({key, value}); });
  });
  add("__contains__", [](Call c) { return c.heap.find(c[0].asDict(), c[1]) != nullptr; });
  add("get", [](Call c) {
    Value *found = c.heap.find(c[0].asDict(), c[1]);
    return found ? *found : c.getOr(2);
  });
  add("setdefault", [](Call c) {
    if (!c.heap.find(c[0].asDict(), c[1]))
      c.heap.setItem(c[0], c[1], c[2]);
    return c.heap.getItem(c[0], c[1]);
  });
  add("pop", popEntry);
  add("Delete", popEntry);
  add("clear", [](Call c) {
    c[0].asDict().entries.clear();
    return Value();
  });
}

} // namespace

void addContainerBuiltins(Builtins &builtins) {
  addListBuiltins(builtins);
  addDictBuiltins(builtins);
  builtins.add(Builtins::Anything, "__getitem__",
               [](Call c) { return c.heap.getItem(c[0], c[1]); });
  builtins.add(Builtins::Anything, "_set_item", [](Call c) {
    c.heap.setItem(c[0], c[1], c[2]);
    return c[0];
  });
}

} // namespace tcc::torchscript
