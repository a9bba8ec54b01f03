#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

namespace edgefuse::detail {

/// The most instructions in one pickle, which bounds the memory that it can claim.
inline constexpr int64_t kMostPickleInstructions = 8'000'000;

/// The PickleClass name under which a subclass of dict is read as one.
inline constexpr std::string_view kPickledDict = "dict";

/// The PickleClass that allows references to data outside the pickle. Each is an Object of this
/// name, whose arguments are the reference.
inline constexpr std::string_view kPersistentId = "persistent id";

/// One Python value. Where Python would call a class, this only notes the class and its arguments.
struct PickleValue {
  enum class Kind : uint8_t { None, Integer, Float, Text, Bytes, Sequence, Dict, Class, Object };

  Kind kind = Kind::None;
  int depth = 0;                           ///< The levels of nesting inside it.
  int64_t integer = 0;                     ///< Also of a bool. The value of a Float is not kept.
  std::string_view text;                   ///< The UTF-8, the bytes, or a class's full name.
  std::vector<const PickleValue*> items;   ///< A Dict's keys and values alternate.
  const PickleValue* arguments = nullptr;  ///< Of an Object: a Sequence.
  const PickleValue* state = nullptr;      ///< Of an Object, if it was given one.

  bool is_instance(std::string_view name) const { return kind == Kind::Object && text == name; }

  // These throw if the value is of another kind, or lacks what is asked for.
  int64_t as_integer() const;
  std::span<const PickleValue* const> as_sequence() const;
  std::span<const PickleValue* const> as_dict() const;
  const PickleValue& at(size_t position) const;
  const PickleValue& at(std::string_view key) const;
  const PickleValue& given_state() const;
  [[noreturn]] void is_not(std::string_view expected) const;
};

/// A class that a pickle may name, and the name to give it, which several spellings may share.
struct PickleClass {
  std::string_view spelling;
  std::string_view name;
};

/// The values of a pickle of protocol 2 to 5. It builds data and runs nothing. Values may be shared
/// or form cycles, and are freed without recursion.
class Pickle {
 public:
  /// Refuses any class but `classes`. Both arguments must outlive the Pickle.
  Pickle(std::string_view bytes, std::span<const PickleClass> classes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_;
};

}  // namespace edgefuse::detail
