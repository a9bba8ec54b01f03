#include <algorithm>
#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/huge_pages.h>
#include <edgefuse/datasets/tables/node_ids.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/unicode.h>

namespace edgefuse::detail {
namespace {

// R gives a whole double an exponent where that is shorter: 1e+05, and 1.2e+07.
std::string as_r_writes(const std::string& digits) {
  if (digits.size() < 6 || digits.front() == '-') return digits;
  std::string mantissa = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (mantissa.size() > 1) mantissa.insert(1, 1, '.');
  return fmt::format("{}e+{:02}", mantissa, digits.size() - 1);
}

}  // namespace

size_t NodeIds::place_of(std::string_view id, uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t place = hash & mask;
  while (slots_[place].node != kNone &&
         (slots_[place].tag != hash >> 32U || names_[slots_[place].node] != id))
    place = (place + 1) & mask;
  return place;
}

void NodeIds::prefetch_name(uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t place = hash & mask; slots_[place].node != kNone; place = (place + 1) & mask) {
    if (slots_[place].tag != hash >> 32U) continue;
    __builtin_prefetch(&names_[slots_[place].node]);
    __builtin_prefetch(reinterpret_cast<const char*>(&names_[slots_[place].node] + 1) - 1);
    return;
  }
}

int32_t NodeIds::find_any_spelling(std::string_view id) const {
  const int32_t node = find(id, hash(id));
  if (node == kNone && !is_ascii(id)) {
    for (const std::string& other : {composed(id), decomposed(id)}) {
      if (const int32_t found = find(other, hash(other)); found != kNone) return found;
    }
  }
  const std::optional<int64_t> number = node == kNone ? whole_number(id) : std::nullopt;
  if (!number) return node;
  const std::string plain = std::to_string(*number);
  const bool is_a_float = id.find_first_of(".,+") != std::string_view::npos;
  if (!is_a_float && id != plain) return kNone;  // "007" is not 7.
  for (const std::string& other : {plain, plain + ".0", as_r_writes(plain)}) {
    if (const int32_t found = find(other, hash(other)); found != kNone) return found;
  }
  return kNone;
}

int32_t NodeIds::insert(std::string_view id, uint64_t hash) {
  Slot& slot = slots_[place_of(id, hash)];
  if (slot.node != kNone) return slot.node;
  if (names_.size() + 1 >= INT32_MAX) fail("it has over {} nodes", names_.size());
  const auto node = static_cast<int32_t>(names_.size());
  slot = {static_cast<uint32_t>(hash >> 32U), node};
  names_.emplace_back(id);
  if (2 * names_.size() <= slots_.size()) return node;
  const size_t size = 2 * std::exchange(slots_, {}).size();
  reserve_huge(slots_, size);
  slots_.resize(size);
  std::vector<std::string> roomier;
  reserve_huge(roomier, size / 2 + 1);
  std::ranges::move(names_, std::back_inserter(roomier));
  names_ = std::move(roomier);
  for (int32_t known = 0; known <= node; ++known) {
    const uint64_t bits = NodeIds::hash(names_[known]);
    slots_[place_of(names_[known], bits)] = {static_cast<uint32_t>(bits >> 32U), known};
  }
  return node;
}

}  // namespace edgefuse::detail
