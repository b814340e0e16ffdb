#include "tools/tcc/ShapeOptions.h"

#include "extents/Extent.h"
#include "runtime/storage/Shape.h"
#include "runtime/support/Text.h"
#include "tools/tcc/Command.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace tcc {
namespace {

void addExtents(InputShape &input, StringRef item, const std::string &context) {
  // A capital X parts numbers, as in NX3X224, and is otherwise a letter of a name.
  if (item.starts_with("NX") && llvm::Regex("^N(X *[0-9]+ *)+$").match(item)) {
    addExtents(input, "N", context);
    return addExtents(input, item.drop_front(2), context);
  }
  if (llvm::Regex("^[A-Z][A-Z0-9_]*$").match(item)) {
    input.shape.push_back(1);
    input.extentNames.push_back(item.str());
    return;
  }
  if (!item.empty() && llvm::isAlpha(item.front()))
    throw UsageError(context + ": " + quote(item) +
                     " is not an extent; write a whole number, or a name in capitals for a "
                     "run-time extent, as in Nx3xHxW");
  llvm::append_range(input.shape, parseExtents(item, context));
  input.extentNames.resize(input.shape.size());
}

} // namespace

InputShape parseInputShape(std::string_view text) {
  std::string context = "--input-shape " + quote(text);
  InputShape input;
  if (size_t equals = text.rfind('='); equals != text.npos) {
    input.name = text.substr(0, equals);
    text.remove_prefix(equals + 1);
  }
  if (size_t colon = text.find(':'); colon != text.npos) {
    input.dtype = parseDType(text.substr(colon + 1));
    if (!input.dtype)
      throw UsageError(context + ": the type must be one of f32, f64, f16, bf16, i64, i32, i16, "
                                 "i8, u8 and bool");
    text = text.substr(0, colon);
  }
  if (text == "scalar")
    return input;

  for (size_t start = 0; start <= text.size();) {
    size_t end = std::min(text.find_first_of("x,", start), text.size());
    addExtents(input, StringRef(text).slice(start, end).trim(), context);
    start = end + 1;
  }
  input.runtimeBatch = input.extentNames.front() == "N";
  if (llvm::all_of(input.extentNames, std::mem_fn(&std::string::empty)))
    input.extentNames.clear();
  try {
    byteCount(DType::F64, elementCount(input.shape));
  } catch (const Error &error) {
    throw UsageError(context + ": " + error.what());
  }
  return input;
}

ExtentOptions parseExtentOptions(const std::vector<std::string> &texts) {
  ExtentOptions options;
  for (const std::string &text : texts) {
    auto require = [&](bool holds, const std::string &rule) {
      if (!holds)
        throw UsageError("--extent " + quote(text) + ": " + rule);
    };
    auto [name, bounds] = StringRef(text).rsplit('=');
    llvm::SmallVector<StringRef> items;
    bounds.split(items, ':');
    require(!name.empty() && !bounds.empty() && items.size() <= 3,
            "write NAME=MIN:MAX or NAME=MIN:TYPICAL:MAX, as in H=32:2048");
    Extents numbers;
    for (StringRef &item : items) {
      int64_t &number = numbers.emplace_back(maxElements);
      bool isOpenEnd = item.empty() && &item == &items.back();
      require(isOpenEnd || (llvm::to_integer(item, number, 10) && number >= 0),
              quote(item) + " is not a whole number of 0 or more");
    }
    require(numbers[numbers.size() == 3] <= maxElements,
            "an extent can be at most " + std::to_string(maxElements));
    require(llvm::is_sorted(numbers),
            "the minimum, the typical value and the maximum must come in rising order");
    const std::string key = name.str();
    if (numbers.size() == 1) {
      require(options.values.emplace(key, numbers[0]).second, quote(key) + " has a value already");
      continue;
    }
    require(
        !llvm::is_contained(llvm::map_range(options.ranges, std::mem_fn(&ExtentRange::name)), key),
        quote(key) + " has a range already");
    options.ranges.push_back({key, numbers.front(),
                              numbers.size() == 3 ? std::optional(numbers[1]) : std::nullopt,
                              std::min(numbers.back(), maxElements)});
  }
  return options;
}

} // namespace tcc
