#include "runtime/io/Pickle.h"
#include "runtime/support/Endian.h"
#include "runtime/support/Error.h"
#include "runtime/support/Limits.h"
#include "runtime/support/Text.h"

#include <array>
#include <charconv>
#include <utility>

namespace tcc::pickle {
namespace {

// clang-format off
enum class Opcode : uint8_t {
  Mark = '(', Stop = '.', Pop = '0', PopMark = '1', Dup = '2', Proto = 0x80, Frame = 0x95,
  None = 'N', NewTrue = 0x88, NewFalse = 0x89, Float = 'F', BinFloat = 'G',
  Int = 'I', BinInt = 'J', BinInt1 = 'K', BinInt2 = 'M', Long = 'L', Long1 = 0x8a, Long4 = 0x8b,
  String = 'S', BinString = 'T', ShortBinString = 'U',
  Unicode = 'V', BinUnicode = 'X', ShortBinUnicode = 0x8c, BinUnicode8 = 0x8d,
  BinBytes = 'B', ShortBinBytes = 'C', BinBytes8 = 0x8e, ByteArray8 = 0x96, ReadonlyBuffer = 0x98,
  EmptyTuple = ')', Tuple = 't', Tuple1 = 0x85, Tuple2 = 0x86, Tuple3 = 0x87,
  EmptyList = ']', List = 'l', Append = 'a', Appends = 'e',
  EmptyDict = '}', Dict = 'd', SetItem = 's', SetItems = 'u',
  EmptySet = 0x8f, AddItems = 0x90, FrozenSet = 0x91,
  Get = 'g', BinGet = 'h', LongBinGet = 'j',
  Put = 'p', BinPut = 'q', LongBinPut = 'r', Memoize = 0x94,
  Global = 'c', StackGlobal = 0x93, Ext1 = 0x82, Ext2 = 0x83, Ext4 = 0x84,
  Reduce = 'R', NewObj = 0x81, NewObjEx = 0x92, Inst = 'i', Obj = 'o', Build = 'b',
  PersId = 'P', BinPersId = 'Q',
};
// clang-format on

void appendUtf8(std::string &out, uint32_t code) {
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<uint8_t, 4> leads = {0, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(leads[following] | code >> (6 * following));
  for (int i = following; i-- > 0;)
    out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

/// Takes a backslash, `letter` and `digits` hexadecimal digits, if `text` starts with them.
bool takeHexEscape(std::string_view &text, char letter, size_t digits, uint32_t &code) {
  if (text.size() < digits + 2 || text[0] != '\\' || text[1] != letter)
    return false;
  const char *end = text.data() + 2 + digits;
  if (std::from_chars(text.data() + 2, end, code, 16).ptr != end)
    return false;
  text.remove_prefix(digits + 2);
  return true;
}

/// Protocol 0's text: Latin-1 with \u and \U escapes.
std::string decodeRawUnicode(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    uint32_t code = static_cast<uint8_t>(text[0]);
    if (!takeHexEscape(text, 'u', 4, code) && !takeHexEscape(text, 'U', 8, code))
      text.remove_prefix(1);
    appendUtf8(out, code);
  }
  return out;
}

/// Protocol 0's Python 2 string, without its quotes.
std::string decodeStringLiteral(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    if (uint32_t code = 0; takeHexEscape(text, 'x', 2, code)) {
      out += static_cast<char>(code);
    } else if (text[0] == '\\' && text.size() > 1) {
      out += text[1] == 'n' ? '\n' : text[1] == 'r' ? '\r' : text[1] == 't' ? '\t' : text[1];
      text.remove_prefix(2);
    } else {
      out += text[0];
      text.remove_prefix(1);
    }
  }
  return out;
}

} // namespace

/// The pickle machine. It never recurses, and its memory is bounded by the limits.
class Document::Reader {
public:
  explicit Reader(Document &document) : document(document), input(document.input.view()) {}

  void run() {
    for (Opcode opcode; (opcode = takeNumber<Opcode>()) != Opcode::Stop;)
      execute(opcode);
    document.result = pop();
    document.consumed = position;
  }

private:
  [[noreturn]] void fail(const std::string &cause) const {
    throw Error("its pickle is damaged at byte " + std::to_string(position) + ": " + cause);
  }

  static void checkLimit(uint64_t amount, int64_t limit, const char *what) {
    if (amount > limit)
      throw Error("its pickle is over the limit of " + std::to_string(limit) + " " + what);
  }

  std::string_view take(uint64_t size) {
    if (size > input.size() - position)
      throw Error("its pickle is truncated; copy or download the file again");
    position += size;
    return input.substr(position - size, size);
  }

  template <typename T>
  T takeNumber() {
    const std::string_view bytes = take(sizeof(T));
    return loadLittle<T>(&bytes[0]);
  }

  template <typename Length>
  std::string_view takeCounted() {
    return take(takeNumber<Length>());
  }

  std::string_view takeLine() {
    const std::string_view line = take(input.find('\n', position) - position);
    take(1);
    return line;
  }

  template <typename T>
  T takeDecimalLine() {
    const std::string_view line = takeLine();
    T number = 0;
    if (line.empty() || std::from_chars(line.begin(), line.end(), number).ptr != line.end())
      fail(quote(line) + " is not a number");
    return number;
  }

  Value *make(Kind kind, std::string_view text = {}) {
    checkLimit(document.values.size() + 1, limits::pickleObjects, "objects");
    return &document.values.emplace_back(Value{.kind = kind, .text = text});
  }

  /// One value for all occurrences of None, a bool or a small integer.
  Value *makeShared(Value *&slot, Kind kind, int64_t integer) {
    if (!slot) {
      slot = make(kind);
      slot->integer = integer;
    }
    return slot;
  }

  Value *makeBool(bool value) { return makeShared(bools[value], Kind::Bool, value); }

  Value *makeInt(int64_t value) {
    Value *unshared = nullptr;
    const bool small = value >= 0 && value < std::ssize(smallInts);
    return makeShared(small ? smallInts[value] : unshared, Kind::Int, value);
  }

  Value *makeDecimalInt(std::string_view digits) {
    if (digits == "00" || digits == "01")
      return makeBool(digits == "01");
    if (digits.ends_with('L'))
      digits.remove_suffix(1);
    int64_t value = 0;
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (digits.empty() || stop != digits.end())
      fail(quote(digits) + " is not an integer");
    return error == std::errc() ? makeInt(value) : make(Kind::BigInt);
  }

  /// From two's complement of any length.
  Value *makeBinaryInt(std::string_view bytes) {
    const bool negative = !bytes.empty() && (bytes.back() & 0x80);
    const char extension = negative ? '\xff' : '\0';
    std::array<char, 8> low;
    low.fill(extension);
    bytes.copy(low.data(), low.size());
    const auto value = loadLittle<int64_t>(low.data());
    const bool fits = (value < 0) == negative &&
                      bytes.find_first_not_of(extension, low.size()) == std::string_view::npos;
    return fits ? makeInt(value) : make(Kind::BigInt);
  }

  Value *makeFloat(double real) {
    Value *value = make(Kind::Float);
    value->real = real;
    return value;
  }

  std::string_view keep(std::string text) {
    checkLimit(keptBytes += text.size(), limits::nameBytes, "bytes of names");
    return document.strings.emplace_back(std::move(text));
  }

  Value *makeGlobal(std::string_view module, std::string_view name) {
    return make(Kind::Global, keep(std::string(module) + "." + std::string(name)));
  }

  Value *takeGlobal() {
    const std::string_view module = takeLine();
    return makeGlobal(module, takeLine());
  }

  Value *makeExtension(uint32_t code) { return makeGlobal("extension", std::to_string(code)); }

  Value *makePersistentId(const Value *id) {
    Value *value = make(Kind::PersistentId);
    value->arguments = id;
    return value;
  }

  void push(Value *value) {
    checkLimit(stack.size() + marks.size() + 1, limits::pickleStack,
               "open items, being too deep or too wide");
    stack.push_back(value);
  }

  /// Where the last `count` items of the stack start.
  size_t startOfLast(size_t count) const {
    if (stack.size() < count + (marks.empty() ? 0 : marks.back()))
      fail("the stack is empty");
    return stack.size() - count;
  }

  Value *top() const { return stack[startOfLast(1)]; }

  Value *pop() {
    Value *value = top();
    stack.pop_back();
    return value;
  }

  size_t popMark() {
    if (marks.empty())
      fail("a mark is missing");
    const size_t start = marks.back();
    marks.pop_back();
    return start;
  }

  void countReferences(size_t count) {
    checkLimit(references += count, limits::pickleReferences, "references");
  }

  std::vector<const Value *> popFrom(size_t start) {
    countReferences(stack.size() - start);
    std::vector<const Value *> items(stack.begin() + start, stack.end());
    stack.resize(start);
    return items;
  }

  Value *popInto(Kind kind, size_t start) {
    Value *value = make(kind);
    value->items = popFrom(start);
    return value;
  }

  Value &topAs(Kind kind) const {
    if (top()->kind != kind && top()->kind != Kind::Object)
      fail("items are added to " + describe(*top()));
    return *top();
  }

  void append(Kind kind, const std::vector<const Value *> &items) {
    std::vector<const Value *> &target = topAs(kind).items;
    target.insert(target.end(), items.begin(), items.end());
  }

  void setItems(const std::vector<const Value *> &items) {
    if (items.size() % 2 != 0)
      fail("a key has no value");
    Value &target = topAs(Kind::Dict);
    for (size_t i = 0; i < items.size(); i += 2)
      target.entries.emplace_back(items[i], items[i + 1]);
  }

  void put(uint64_t index) {
    // Picklers count up from 0 or 1, so the input's length bounds what they can reach.
    if (index > position + 0xff)
      fail("the memo index " + std::to_string(index) + " is out of range");
    checkLimit(index, limits::pickleObjects, "objects");
    if (index >= memo.size())
      memo.resize(index + 1);
    memoized += memo[index] == nullptr;
    memo[index] = top();
  }

  void get(uint64_t index) {
    if (index >= memo.size() || !memo[index])
      fail("memo entry " + std::to_string(index) + " does not exist");
    push(memo[index]);
  }

  void copyContent(Value &target, const Value &source) {
    countReferences(source.items.size() + 2 * source.entries.size());
    target.items = source.items;
    target.entries = source.entries;
  }

  /// A dict from the argument of its constructor: another dict, or pairs as Python 2 wrote them.
  Value *makeDict(const Value &content) {
    Value *dict = make(Kind::Dict);
    copyContent(*dict, content);
    for (const Value *pair : std::exchange(dict->items, {}))
      dict->entries.emplace_back(&(*pair)[0], &(*pair)[1]);
    return dict;
  }

  /// Records a call without making it. The standard containers become plain values.
  Value *makeCall(const Value &callable, const Value &arguments) {
    // TorchScript writes the value of an enum's member bare.
    if (arguments.kind != Kind::Tuple && callable.text.starts_with("__torch__")) {
      Value *tuple = make(Kind::Tuple);
      tuple->items.push_back(&arguments);
      return makeCall(callable, *tuple);
    }
    if (arguments.kind != Kind::Tuple)
      fail("the arguments of a call are " + describe(arguments));
    const std::string_view name = callable.kind == Kind::Global ? callable.text : "unknown";
    if (name == "collections.OrderedDict" || name == "collections.Counter")
      return arguments.items.empty() ? make(Kind::Dict) : makeDict(arguments[0]);
    if (name == "collections.defaultdict")
      return make(Kind::Dict);

    Value *object = make(Kind::Object, name);
    object->arguments = &arguments;
    if ((name == "builtins.set" || name == "__builtin__.set") && arguments.items.size() == 1) {
      object->kind = Kind::Set;
      copyContent(*object, arguments[0]);
    } else if (name == "copy_reg._reconstructor" || name == "copyreg._reconstructor") {
      // How protocols 0 and 1 write an instance: its class, its base, and the base's content.
      object->text = arguments[0].text;
      object->arguments = make(Kind::Tuple);
      copyContent(*object, arguments[2]);
    }
    return object;
  }

  void call() {
    const Value *arguments = pop();
    push(makeCall(*pop(), *arguments));
  }

  void build() {
    const Value *state = pop();
    // Anything else is a shared constant, or has no use for a state.
    if (top()->kind == Kind::Object || top()->kind == Kind::Dict)
      top()->state = state;
  }

  void execute(Opcode opcode);

  Document &document;
  std::string_view input;
  size_t position = 0;
  std::vector<Value *> stack;
  std::vector<size_t> marks;
  std::vector<Value *> memo;
  size_t memoized = 0;
  size_t references = 0;
  size_t keptBytes = 0;
  Value *none = nullptr;
  std::array<Value *, 2> bools{};
  std::array<Value *, 256> smallInts{};
};

void Document::Reader::execute(Opcode opcode) {
  // clang-format off
  switch (opcode) {
  case Opcode::Proto:
    if (const int protocol = takeNumber<uint8_t>(); protocol > 5)
      fail("protocol " + std::to_string(protocol) + " is unknown");
    return;
  case Opcode::Frame: takeNumber<uint64_t>(); return;
  case Opcode::ReadonlyBuffer: return;
  case Opcode::Mark:
    checkLimit(marks.size() + 1, limits::pickleStack, "open items, being too deep");
    return marks.push_back(stack.size());
  case Opcode::Pop:
    if (!marks.empty() && marks.back() == stack.size())
      return marks.pop_back();
    return stack.resize(startOfLast(1));
  case Opcode::PopMark: return stack.resize(popMark());
  case Opcode::Dup: return push(top());

  case Opcode::None: return push(makeShared(none, Kind::None, 0));
  case Opcode::NewTrue: return push(makeBool(true));
  case Opcode::NewFalse: return push(makeBool(false));
  case Opcode::Int:
  case Opcode::Long: return push(makeDecimalInt(takeLine()));
  case Opcode::BinInt: return push(makeInt(takeNumber<int32_t>()));
  case Opcode::BinInt1: return push(makeInt(takeNumber<uint8_t>()));
  case Opcode::BinInt2: return push(makeInt(takeNumber<uint16_t>()));
  case Opcode::Long1: return push(makeBinaryInt(takeCounted<uint8_t>()));
  case Opcode::Long4: return push(makeBinaryInt(takeCounted<uint32_t>()));
  case Opcode::Float: return push(makeFloat(takeDecimalLine<double>()));
  case Opcode::BinFloat:
    return push(makeFloat(std::bit_cast<double>(__builtin_bswap64(takeNumber<uint64_t>()))));

  case Opcode::String: {
    const std::string_view line = takeLine();
    if (line.size() < 2 || line.front() != line.back())
      fail("a string lacks its quotes");
    return push(make(Kind::String, keep(decodeStringLiteral(line.substr(1, line.size() - 2)))));
  }
  case Opcode::Unicode: return push(make(Kind::String, keep(decodeRawUnicode(takeLine()))));
  case Opcode::ShortBinString:
  case Opcode::ShortBinUnicode: return push(make(Kind::String, takeCounted<uint8_t>()));
  case Opcode::BinString:
  case Opcode::BinUnicode: return push(make(Kind::String, takeCounted<uint32_t>()));
  case Opcode::BinUnicode8: return push(make(Kind::String, takeCounted<uint64_t>()));
  case Opcode::ShortBinBytes: return push(make(Kind::Bytes, takeCounted<uint8_t>()));
  case Opcode::BinBytes: return push(make(Kind::Bytes, takeCounted<uint32_t>()));
  case Opcode::BinBytes8:
  case Opcode::ByteArray8: return push(make(Kind::Bytes, takeCounted<uint64_t>()));

  case Opcode::EmptyTuple: return push(make(Kind::Tuple));
  case Opcode::Tuple1: return push(popInto(Kind::Tuple, startOfLast(1)));
  case Opcode::Tuple2: return push(popInto(Kind::Tuple, startOfLast(2)));
  case Opcode::Tuple3: return push(popInto(Kind::Tuple, startOfLast(3)));
  case Opcode::Tuple: return push(popInto(Kind::Tuple, popMark()));
  case Opcode::EmptyList: return push(make(Kind::List));
  case Opcode::List: return push(popInto(Kind::List, popMark()));
  case Opcode::Append: return append(Kind::List, popFrom(startOfLast(1)));
  case Opcode::Appends: return append(Kind::List, popFrom(popMark()));
  case Opcode::EmptySet: return push(make(Kind::Set));
  case Opcode::FrozenSet: return push(popInto(Kind::Set, popMark()));
  case Opcode::AddItems: return append(Kind::Set, popFrom(popMark()));
  case Opcode::EmptyDict: return push(make(Kind::Dict));
  case Opcode::Dict: {
    const std::vector<const Value *> items = popFrom(popMark());
    push(make(Kind::Dict));
    return setItems(items);
  }
  case Opcode::SetItem: return setItems(popFrom(startOfLast(2)));
  case Opcode::SetItems: return setItems(popFrom(popMark()));

  case Opcode::Get: return get(takeDecimalLine<uint64_t>());
  case Opcode::BinGet: return get(takeNumber<uint8_t>());
  case Opcode::LongBinGet: return get(takeNumber<uint32_t>());
  case Opcode::Put: return put(takeDecimalLine<uint64_t>());
  case Opcode::BinPut: return put(takeNumber<uint8_t>());
  case Opcode::LongBinPut: return put(takeNumber<uint32_t>());
  case Opcode::Memoize: return put(memoized);

  case Opcode::Global: return push(takeGlobal());
  case Opcode::StackGlobal: {
    const std::string_view name = pop()->asString();
    return push(makeGlobal(pop()->asString(), name));
  }
  case Opcode::Ext1: return push(makeExtension(takeNumber<uint8_t>()));
  case Opcode::Ext2: return push(makeExtension(takeNumber<uint16_t>()));
  case Opcode::Ext4: return push(makeExtension(takeNumber<uint32_t>()));
  case Opcode::Reduce:
  case Opcode::NewObj: return call();
  case Opcode::NewObjEx: pop(); return call();
  case Opcode::Inst: {
    const Value *type = takeGlobal();
    return push(makeCall(*type, *popInto(Kind::Tuple, popMark())));
  }
  case Opcode::Obj: {
    const size_t start = popMark();
    if (start == stack.size())
      fail("an instance has no class");
    push(popInto(Kind::Tuple, start + 1));
    return call();
  }
  case Opcode::Build: return build();
  case Opcode::PersId: return push(makePersistentId(make(Kind::String, takeLine())));
  case Opcode::BinPersId: return push(makePersistentId(pop()));
  default: fail("the opcode " + std::to_string(static_cast<int>(opcode)) + " is unknown");
  }
  // clang-format on
}

Document::Document(Bytes bytes) : input(std::move(bytes)) { Reader(*this).run(); }

} // namespace tcc::pickle
