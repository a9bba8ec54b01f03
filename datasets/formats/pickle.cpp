#include <algorithm>
#include <unordered_map>
#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/array.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/pickle.h>

namespace edgefuse::detail {
namespace {

using Kind = PickleValue::Kind;

constexpr int kDeepestNesting = 32;

/// Named as in Python's pickletools.
// clang-format off
enum class Opcode : uint8_t {
  Proto = 0x80, Frame = 0x95, Stop = '.', Mark = '(',
  None = 'N', NewTrue = 0x88, NewFalse = 0x89, BinFloat = 'G',
  BinInt = 'J', BinInt1 = 'K', BinInt2 = 'M', Long1 = 0x8a,
  ShortBinString = 'U', BinString = 'T',
  ShortBinBytes = 'C', BinBytes = 'B', BinBytes8 = 0x8e, ByteArray8 = 0x96,
  ShortBinUnicode = 0x8c, BinUnicode = 'X', BinUnicode8 = 0x8d,
  EmptyTuple = ')', Tuple1 = 0x85, Tuple2 = 0x86, Tuple3 = 0x87, Tuple = 't',
  EmptyList = ']', Append = 'a', Appends = 'e', EmptyDict = '}', SetItem = 's', SetItems = 'u',
  BinPut = 'q', LongBinPut = 'r', Memoize = 0x94, BinGet = 'h', LongBinGet = 'j',
  Global = 'c', StackGlobal = 0x93, Reduce = 'R', NewObj = 0x81, Build = 'b', BinPersId = 'Q',
};
// clang-format on

/// Pickle's stack machine, less every instruction that does more than build data.
class Machine {
 public:
  Machine(std::string_view bytes, std::span<const PickleClass> classes,
          std::deque<PickleValue>& values)
      : rest_(bytes), classes_(classes), values_(&values) {}

  const PickleValue* run() {
    if (rest_.size() < 2 || opcode() != Opcode::Proto) {
      fail("it is not a pickle of protocol 2 to 5");
    }
    if (const uint64_t protocol = number(1); protocol < 2 || protocol > 5) {
      fail("its pickle protocol is {}, but only 2 to 5 are read", protocol);
    }
    for (int64_t count = 0; count < kMostPickleInstructions; ++count) {
      const Opcode next = opcode();
      if (next == Opcode::Stop) return pop();
      execute(next);
    }
    fail("the pickle has more than {} instructions, which is the limit", kMostPickleInstructions);
  }

 private:
  using Items = std::vector<const PickleValue*>;

  void execute(Opcode instruction) {
    using enum Opcode;
    // clang-format off
    switch (instruction) {
      case Frame: take(8); break;
      case Mark: mark(); break;
      case None: push({}); break;
      case NewTrue: push_integer(1); break;
      case NewFalse: push_integer(0); break;
      case BinFloat: take(8); push({.kind = Kind::Float}); break;
      case BinInt: push_integer(signed_number(4)); break;
      case BinInt1: push_integer(static_cast<int64_t>(number(1))); break;
      case BinInt2: push_integer(static_cast<int64_t>(number(2))); break;
      case Long1: push_integer(signed_number(number(1))); break;
      case ShortBinString: case ShortBinBytes: push_string(Kind::Bytes, 1); break;
      case BinString: case BinBytes: push_string(Kind::Bytes, 4); break;
      case BinBytes8: case ByteArray8: push_string(Kind::Bytes, 8); break;
      case ShortBinUnicode: push_string(Kind::Text, 1); break;
      case BinUnicode: push_string(Kind::Text, 4); break;
      case BinUnicode8: push_string(Kind::Text, 8); break;
      case EmptyTuple: case EmptyList: push_sequence({}); break;
      case Tuple1: push_sequence(pop(1)); break;
      case Tuple2: push_sequence(pop(2)); break;
      case Tuple3: push_sequence(pop(3)); break;
      case Tuple: push_sequence(pop_to_mark()); break;
      case EmptyDict: push({.kind = Kind::Dict}); break;
      case Append: append(pop(1)); break;
      case Appends: append(pop_to_mark()); break;
      case SetItem: set_items(pop(2)); break;
      case SetItems: set_items(pop_to_mark()); break;
      case BinPut: remember(number(1)); break;
      case LongBinPut: remember(number(4)); break;
      case Memoize: remember(memo_.size()); break;
      case BinGet: recall(number(1)); break;
      case LongBinGet: recall(number(4)); break;
      case Global: push_class_from_input(); break;
      case StackGlobal: push_class_from_stack(); break;
      case Reduce: case NewObj: push_object(); break;
      case Build: set_state(); break;
      case BinPersId: push_persistent_id(); break;
      default: refuse(instruction);
    }
    // clang-format on
  }

  [[noreturn]] static void refuse(Opcode instruction) {
    fail("the pickle is damaged or holds more than data: it has the instruction {:#04x}",
         static_cast<int>(instruction));
  }

  // The input.

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) fail("the pickle is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  uint64_t number(uint64_t width) { return little_endian(take(width)); }
  Opcode opcode() { return static_cast<Opcode>(number(1)); }
  int64_t signed_number(uint64_t width) {
    if (width > 8) fail("the pickle holds an integer of more than 64 bits");
    if (width == 0) return 0;
    const uint64_t sign = uint64_t{1} << (8 * width - 1);
    return static_cast<int64_t>((number(width) ^ sign) - sign);
  }
  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  // The stack, its marks, and the memo of values that are used twice.

  void need(size_t count) const {
    if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back())) {
      fail("the pickle is damaged: an instruction lacks its operands");
    }
  }
  PickleValue& top() {
    need(1);
    return *stack_.back();
  }
  void push(PickleValue value) { stack_.push_back(&values_->emplace_back(std::move(value))); }
  const PickleValue* pop() { return pop(1).front(); }
  Items pop(size_t count) {
    need(count);
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  void mark() {
    check_nesting(std::ssize(marks_) + 1);
    marks_.push_back(stack_.size());
  }
  Items pop_to_mark() {
    if (marks_.empty()) fail("the pickle is damaged: an instruction lacks its mark");
    Items items = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }
  void remember(uint64_t key) { memo_[key] = &top(); }
  void recall(uint64_t key) {
    const auto entry = memo_.find(key);
    if (entry == memo_.end())
      fail("the pickle is damaged: it recalls a value that it never stored");
    stack_.push_back(entry->second);
  }

  // Values.

  static void check_nesting(int64_t depth) {
    if (depth > kDeepestNesting) fail("the pickle nests more than {} levels deep", kDeepestNesting);
  }
  /// Notes that the top value is to hold `child`, and returns the top value.
  PickleValue& parent_of(const PickleValue* child) {
    PickleValue& parent = top();
    parent.depth = std::max(parent.depth, child->depth + 1);
    check_nesting(parent.depth);
    return parent;
  }
  void push_integer(int64_t value) { push({.kind = Kind::Integer, .integer = value}); }
  void push_string(Kind kind, uint64_t length_width) {
    push({.kind = kind, .text = take(number(length_width))});
  }
  void push_sequence(const Items& items) {
    push({.kind = Kind::Sequence});
    append(items);
  }
  void append(const Items& items) {
    top().as_sequence();
    for (const PickleValue* item : items) parent_of(item).items.push_back(item);
  }
  void set_items(const Items& items) {
    top().as_dict();
    if (items.size() % 2 != 0) fail("the pickle is damaged: a key lacks its value");
    for (const PickleValue* item : items) parent_of(item).items.push_back(item);
  }

  // Classes and their instances.

  void push_class(std::string_view module, std::string_view name) {
    const std::string spelling = printable(module) + "." + printable(name);
    const auto known = std::ranges::find(classes_, spelling, &PickleClass::spelling);
    if (known == classes_.end()) {
      fail("the pickle names '{}', which is no part of this format; nothing was run", spelling);
    }
    push({.kind = Kind::Class, .text = known->name});
  }
  void push_class_from_input() {
    const std::string_view module = line();
    push_class(module, line());
  }
  void push_class_from_stack() {
    const Items parts = pop(2);
    push_class(parts[0]->text, parts[1]->text);
  }
  void push_object() {
    const PickleValue* arguments = pop();
    const PickleValue* type = pop();
    if (type->kind != Kind::Class) type->is_not("a class");
    push({.kind = Kind::Object, .text = type->text});
    parent_of(arguments).arguments = arguments;
  }
  void push_persistent_id() {
    if (std::ranges::count(classes_, kPersistentId, &PickleClass::spelling) == 0)
      refuse(Opcode::BinPersId);
    const PickleValue* reference = pop();
    push({.kind = Kind::Object, .text = kPersistentId});
    parent_of(reference).arguments = reference;
  }
  void set_state() {
    const PickleValue* state = pop();
    if (top().kind != Kind::Object) top().is_not("an object");
    parent_of(state).state = state;
  }

  std::string_view rest_;
  std::span<const PickleClass> classes_;
  std::deque<PickleValue>* values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleValue*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view bytes, std::span<const PickleClass> classes)
    : root_(Machine(bytes, classes, values_).run()) {}

}  // namespace edgefuse::detail
