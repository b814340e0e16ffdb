// The layout is that of MLIR's "Bytecode Format" page, in version 6, and the codes of attributes
// and types are their positions in BuiltinDialectBytecode.td.

#include "compiler/import/saved/BytecodeCheck.h"

#include "dialect/Types.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "mlir/Bytecode/Encoding.h"

#include <bit>

using llvm::StringRef;
namespace Section = mlir::bytecode::Section;
namespace Has = mlir::bytecode::OpEncodingMask;

namespace tcc {
namespace {

/// That of the buffer which MLIR reads from.
constexpr uint64_t maxAlignment = 16;
/// Of attributes within attributes, and of their number once those that are shared are spelt out.
constexpr int64_t maxDepth = 64, maxParts = 10'000'000;
/// Of ops within ops.
constexpr int maxLevels = 200;

void expect(bool condition, const llvm::Twine &otherwise) {
  if (!condition)
    throw Error("the module is damaged, or was not written by tcc: " + otherwise.str() +
                "; compile the original model again");
}

/// Reads a part of the file, and throws at its end.
class Cursor {
public:
  Cursor() = default;
  Cursor(StringRef rest, uint64_t offset) : rest(rest), offset(offset) {}

  bool atEnd() const { return rest.empty(); }
  void expectEnd() const { expect(atEnd(), "a part is longer than what it holds"); }
  StringRef bytes() const { return rest; }

  Cursor take(uint64_t size) {
    expect(size <= rest.size(), "a part is cut short");
    Cursor part(rest.take_front(size), offset);
    *this = {rest.drop_front(size), offset + size};
    return part;
  }
  uint8_t byte() { return take(1).rest.front(); }

  /// The zeros at the low end of the first byte count the bytes that follow.
  uint64_t number() {
    uint8_t first = byte();
    int more = std::countr_zero(first);
    uint64_t value = 0;
    for (int i = 0; i < more; ++i)
      value |= uint64_t{byte()} << 8 * i;
    return more == 8 ? value : value << (7 - more) | first >> (more + 1);
  }
  int64_t signedNumber() {
    uint64_t zigzag = number();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
  std::pair<uint64_t, bool> flagged() {
    uint64_t value = number();
    return {value >> 1, value & 1};
  }
  /// A number of items that follow, each in a byte at least.
  uint64_t count() {
    uint64_t value = number();
    expect(value <= rest.size(), "a count is too large");
    return value;
  }

  void align(uint64_t alignment) {
    expect(std::has_single_bit(alignment) && alignment <= maxAlignment, "an alignment is wrong");
    take(-offset % alignment);
  }
  std::pair<uint8_t, Cursor> section() {
    constexpr uint8_t isAligned = 0x80;
    uint8_t id = byte();
    uint64_t size = number();
    if (id & isAligned)
      align(number());
    return {id & ~isAligned, take(size)};
  }

private:
  StringRef rest;
  uint64_t offset = 0;
};

uint64_t below(uint64_t index, uint64_t size) {
  expect(index < size, "an index is out of range");
  return index;
}

/// An attribute or a type.
struct Entry {
  enum class Kind { Other, Integer, Float, Tensor, OpenTensor, Sizes };

  Cursor encoding;
  Kind kind = Kind::Other;
  /// Of a number, or of each of a tensor's `elements`.
  uint64_t bits = 0, elements = 1;
  /// Zero until it has been checked.
  int64_t parts = 0, depth = 0;
};

class Checker {
public:
  void run(Cursor file) {
    std::array<std::optional<Cursor>, Section::kNumSections> sections;
    while (!file.atEnd()) {
      auto [id, content] = file.section();
      expect(!std::exchange(sections[below(id, sections.size())], content), "a section repeats");
    }
    auto section = [&](Section::ID id) {
      expect(sections[id].has_value(), "a section is missing");
      return *sections[id];
    };
    readStrings(section(Section::kString));
    readOpNames(section(Section::kDialect));
    readProperties(section(Section::kProperties));
    if (sections[Section::kResourceOffset])
      readResources(section(Section::kResourceOffset), section(Section::kResource));
    readEntries(section(Section::kAttrTypeOffset), section(Section::kAttrType));

    Cursor top = section(Section::kIR);
    expect(top.flagged() == std::pair<uint64_t, bool>(1, false), "it holds no single module");
    Values none;
    readOp(top, none, /*level=*/0);
    top.expectEnd();
  }

private:
  /// For each value of a region, how often it is used, and how often its list of uses says it is.
  struct Uses {
    uint64_t found = 0, listed = 0;
  };
  using Values = std::vector<Uses>;

  void readStrings(Cursor in) {
    std::vector<uint64_t> sizes(in.count());
    for (uint64_t &size : llvm::reverse(sizes))
      size = in.number();
    for (uint64_t size : sizes) {
      expect(size > 0, "a string has no end");
      strings.push_back(in.take(size).bytes().drop_back());
    }
    in.expectEnd();
  }

  StringRef string(uint64_t index) { return strings[below(index, strings.size())]; }
  StringRef dialect(Cursor &in) { return dialects[below(in.number(), dialects.size())]; }

  void readOpNames(Cursor in) {
    for (uint64_t left = in.count(); left > 0; --left) {
      auto [name, hasVersion] = in.flagged();
      dialects.push_back(string(name));
      expect(!hasVersion && llvm::is_contained({"builtin", "func", "tcc"}, dialects.back()),
             "it uses the dialect " + quote(dialects.back()));
    }
    uint64_t total = in.count();
    while (!in.atEnd()) {
      StringRef prefix = dialect(in);
      for (uint64_t left = in.count(); left > 0; --left)
        opNames.emplace_back(prefix, string(in.flagged().first));
    }
    expect(opNames.size() == total, "a count is wrong");
  }

  /// They hold only references to attributes, which MLIR does check.
  void readProperties(Cursor in) {
    properties = in.atEnd() ? 0 : in.count();
    for (uint64_t i = 0; i < properties; ++i)
      in.take(in.number());
    in.expectEnd();
  }

  void readResources(Cursor index, Cursor data) {
    expect(index.number() == 0, "it has external resources");
    while (!index.atEnd()) {
      expect(dialect(index) == "builtin", "it has resources of another dialect");
      for (uint64_t left = index.count(); left > 0; --left, ++resources) {
        string(index.number());
        Cursor blob = data.take(index.number());
        expect(index.byte() == 0, "a resource is no blob");
        uint64_t alignment = blob.number(), size = blob.number();
        blob.align(alignment);
        blob.take(size);
        blob.expectEnd();
      }
    }
  }

  /// The one attribute that is stored as text. Its own parser checks what is inside.
  static bool isSizes(StringRef text) {
    return text.consume_front("#tcc.sizes<") && text.consume_back(StringRef(">\0", 2)) &&
           text.find_first_of(StringRef("<>\0", 3)) == StringRef::npos;
  }

  void readEntries(Cursor index, Cursor data) {
    attributes.resize(index.count());
    types.resize(index.count());
    for (std::vector<Entry> *entries : {&attributes, &types}) {
      for (size_t next = 0; next < entries->size();) {
        bool isBuiltin = dialect(index) == "builtin";
        for (uint64_t left = index.count(); left > 0; --left) {
          auto [size, isBinary] = index.flagged();
          Entry &entry = (*entries)[below(next++, entries->size())];
          entry.encoding = data.take(size);
          if (isBuiltin && isBinary)
            continue;
          expect(!isBinary && entries == &attributes && isSizes(entry.encoding.bytes()),
                 "an attribute or type is of an unknown kind");
          entry.kind = Entry::Kind::Sizes;
          entry.parts = 1;
        }
      }
    }
    index.expectEnd();
    for (std::vector<Entry> *entries : {&attributes, &types})
      for (size_t i = 0; i < entries->size(); ++i)
        checked(*entries, i);
  }

  const Entry &checked(std::vector<Entry> &entries, uint64_t index) {
    Entry &entry = entries[below(index, entries.size())];
    if (entry.parts == 0) {
      // A cycle ends here too.
      expect(++nesting <= maxDepth, "attributes are nested too deep");
      Entry read{.encoding = entry.encoding, .parts = 1};
      &entries == &types ? readType(read) : readAttribute(read);
      read.encoding.expectEnd();
      entry = read;
      --nesting;
    }
    return entry;
  }

  /// Reads a reference from `whole` to another entry.
  const Entry &partOf(Entry &whole, std::vector<Entry> &entries) {
    const Entry &part = checked(entries, whole.encoding.number());
    whole.parts += part.parts;
    whole.depth = std::max(whole.depth, part.depth + 1);
    expect(whole.parts <= maxParts && whole.depth <= maxDepth, "an attribute is too large");
    return part;
  }

  void listOf(Entry &whole, std::vector<Entry> &entries, uint64_t width = 1) {
    for (uint64_t left = whole.encoding.count() * width; left > 0; --left)
      partOf(whole, entries);
  }

  const Entry &typeIn(Entry &whole, std::initializer_list<Entry::Kind> kinds) {
    const Entry &type = partOf(whole, types);
    expect(llvm::is_contained(kinds, type.kind), "a type is of the wrong kind");
    return type;
  }

  void readType(Entry &type) {
    enum : uint8_t { Integer, Index, Function, BF16, F16, F32, F64, Tensor = 13, OpenTensor };
    Cursor &in = type.encoding;
    switch (uint64_t code = in.number()) {
    case Integer: {
      uint64_t widthAndSign = in.number();
      type.kind = Entry::Kind::Integer;
      type.bits = widthAndSign >> 2;
      return expect(llvm::is_contained({1, 8, 16, 32, 64}, type.bits) && widthAndSign % 4 != 3,
                    "an integer type is unknown");
    }
    case Function:
      listOf(type, types);
      return listOf(type, types);
    case BF16:
    case F16:
    case F32:
    case F64:
      type.kind = Entry::Kind::Float;
      type.bits = code == F64 ? 64 : code == F32 ? 32 : 16;
      return;
    case Tensor: {
      Shape shape(below(in.number(), maxRank + 1));
      for (int64_t &extent : shape)
        extent = static_cast<int64_t>(below(in.signedNumber(), maxElements + 1));
      type.kind = Entry::Kind::Tensor;
      type.elements = below(product(shape), maxElements + 1);
      type.bits = typeIn(type, {Entry::Kind::Integer, Entry::Kind::Float}).bits;
      return;
    }
    case OpenTensor:
      expect(partOf(type, attributes).kind == Entry::Kind::Sizes, "a tensor's encoding is unknown");
      for (uint64_t left = below(in.number(), maxRank + 1); left > 0; --left)
        if (uint64_t extent = in.signedNumber(); extent != uint64_t{1} << 63)
          below(extent, maxElements + 1);
      type.kind = Entry::Kind::OpenTensor;
      typeIn(type, {Entry::Kind::Integer, Entry::Kind::Float});
      return;
    default:
      expect(false, "a type is of an unknown kind");
    }
  }

  void readAttribute(Entry &attribute) {
    enum : uint8_t {
      Array,
      Dictionary,
      String,
      Type = 6,
      Unit,
      Integer,
      Float,
      CallSite,
      FileLine,
      Fused,
      Named = 14,
      Nowhere,
      Resource,
      Numbers,
      Elements,
      FileRange = 22
    };
    Cursor &in = attribute.encoding;
    switch (uint64_t code = in.number()) {
    case Unit:
    case Nowhere:
      return;
    case Array:
    case Fused:
    case Dictionary:
      return listOf(attribute, attributes, code == Dictionary ? 2 : 1);
    case String:
      string(in.number());
      return;
    case Type:
      partOf(attribute, types);
      return;
    case CallSite:
    case Named:
      partOf(attribute, attributes);
      partOf(attribute, attributes);
      return;
    case FileLine:
    case FileRange:
      partOf(attribute, attributes);
      for (uint64_t left = code == FileLine ? 2 : below(in.number(), 5); left > 0; --left)
        in.number();
      return;
    case Integer:
    case Float: {
      uint64_t bits =
          typeIn(attribute, {code == Float ? Entry::Kind::Float : Entry::Kind::Integer}).bits;
      return expect(llvm::isUIntN(bits, bits <= 8 ? in.byte() : in.signedNumber()),
                    "a number does not fit its type");
    }
    case Resource:
      typeIn(attribute, {Entry::Kind::Tensor});
      below(in.number(), resources);
      return;
    case Numbers: {
      uint64_t bits = typeIn(attribute, {Entry::Kind::Integer, Entry::Kind::Float}).bits;
      uint64_t size = in.count() * llvm::divideCeil(bits, 8);
      return expect(in.take(in.number()).bytes().size() == size, "a list has the wrong size");
    }
    case Elements: {
      const Entry &type = typeIn(attribute, {Entry::Kind::Tensor});
      StringRef data = in.take(in.number()).bytes();
      bool isSplat = type.bits == 1 ? data == StringRef("\0", 1) || data == "\xff"
                                    : data.size() == type.bits / 8;
      return expect(isSplat || data.size() == llvm::divideCeil(type.elements * type.bits, 8),
                    "a constant has the wrong size");
    }
    default:
      expect(false, "an attribute is of an unknown kind");
    }
  }

  /// The order in which the last `count` values are used.
  static void readUseOrders(Cursor &in, Values &values, uint64_t count) {
    for (uint64_t left = count > 1 ? in.count() : 1; left > 0; --left) {
      Uses &uses = values[values.size() - count + below(count > 1 ? in.number() : 0, count)];
      for (uint64_t indices = in.flagged().first; indices > 0; --indices)
        uses.listed = std::max(uses.listed, below(in.number(), UINT32_MAX) + 1);
    }
  }

  /// Level 0 is the module, 1 its functions, 2 their ops, and more those of branches and loops.
  void readOp(Cursor &in, Values &values, int level) {
    auto [prefix, name] = opNames[below(in.number(), opNames.size())];
    bool fits = level == 0   ? prefix == "builtin" && name == "module"
                : level == 1 ? prefix == "func" && name == "func"
                             : prefix == "tcc" || (prefix == "func" && name == "return");
    uint8_t mask = in.byte();
    uint64_t regions = name == "if" ? 2 : level < 2 || name == "loop" ? 1 : 0;
    if (!fits || mask & Has::kHasSuccessors || bool(mask & Has::kHasInlineRegions) != (regions > 0))
      expect(false, "the op " + quote((prefix + "." + name).str()) + " is out of place");
    below(in.number(), attributes.size());
    if (mask & Has::kHasAttrs)
      below(in.number(), attributes.size());
    if (mask & Has::kHasProperties)
      below(in.number(), properties);
    uint64_t results = mask & Has::kHasResults ? in.count() : 0;
    expect(results <= (level < 2 ? 0 : regions ? results : 1), "an op has too many results");
    for (uint64_t i = 0; i < results; ++i)
      below(in.number(), types.size());
    for (uint64_t left = mask & Has::kHasOperands ? in.count() : 0; left > 0; --left)
      ++values[below(in.number(), values.size())].found;
    values.resize(values.size() + results);
    if (mask & Has::kHasUseListOrders)
      readUseOrders(in, values, results);
    if (regions == 0)
      return;
    expect(level < maxLevels, "branches and loops are nested too deep");
    expect(in.flagged() == std::pair(regions, true), "an op has the wrong regions");
    auto [id, section] = in.section();
    expect(id == Section::kIR, "a region is missing");
    for (; regions > 0; --regions)
      readRegion(section, level + 1);
    section.expectEnd();
  }

  void readRegion(Cursor &in, int level) {
    expect(in.number() == 1, "a region is not one block");
    uint64_t valueCount = in.number();
    Values values;
    auto [ops, hasArguments] = in.flagged();
    if (hasArguments) {
      values.resize(in.count());
      for (size_t i = 0; i < values.size(); ++i) {
        auto [type, hasLocation] = in.flagged();
        below(type, types.size());
        if (hasLocation)
          below(in.number(), attributes.size());
      }
      if (in.byte())
        readUseOrders(in, values, values.size());
    }
    for (; ops > 0; --ops)
      readOp(in, values, level);
    expect(values.size() == valueCount &&
               llvm::all_of(values, [](Uses uses) { return uses.listed <= uses.found; }),
           "a count of values is wrong");
  }

  std::vector<StringRef> strings, dialects;
  std::vector<std::pair<StringRef, StringRef>> opNames;
  std::vector<Entry> attributes, types;
  uint64_t properties = 0, resources = 0;
  int64_t nesting = 0;
};

} // namespace

void checkSections(StringRef sections, size_t headerSize) { Checker().run({sections, headerSize}); }

} // namespace tcc
