#include <array>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/formats/pickle.h>

namespace edgefuse::detail {

int64_t PickleValue::as_integer() const {
  if (kind != Kind::Integer) is_not("an integer");
  return integer;
}

std::span<const PickleValue* const> PickleValue::as_sequence() const {
  if (kind != Kind::Sequence) is_not("a list or tuple");
  return items;
}

std::span<const PickleValue* const> PickleValue::as_dict() const {
  if (kind != Kind::Dict && !is_instance(kPickledDict)) is_not("a dict");
  return items;
}

const PickleValue& PickleValue::at(size_t position) const {
  if (position >= as_sequence().size()) {
    fail("expected more than {} items in a tuple, but found {}", position, items.size());
  }
  return *items[position];
}

const PickleValue& PickleValue::at(std::string_view key) const {
  const auto entries = as_dict();
  for (size_t i = 0; i < entries.size(); i += 2) {
    if (entries[i]->text == key) return *entries[i + 1];
  }
  fail("expected the key '{}' in a dict", key);
}

const PickleValue& PickleValue::given_state() const {
  if (state == nullptr) is_not("an object with contents");
  return *state;
}

void PickleValue::is_not(std::string_view expected) const {
  static constexpr std::array kKinds = {"None",     "an integer", "a float",
                                        "a string", "bytes",      "a list or tuple",
                                        "a dict",   "the class ", "a "};
  const bool named = kind == Kind::Class || kind == Kind::Object;
  fail("expected {}, but found {}{}", expected, kKinds.at(static_cast<size_t>(kind)),
       named ? text : "");
}

}  // namespace edgefuse::detail
