#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgefuse::detail {

/// Numbers texts in the order that they first come. The table is flat, so that a caller with
/// millions to look up can prefetch.
class NodeIds {
 public:
  static constexpr int32_t kNone = -1;

  static uint64_t hash(std::string_view id) { return std::hash<std::string_view>()(id); }
  void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]); }

  /// Best called a while after prefetch(), and a while before find().
  void prefetch_name(uint64_t hash) const;

  int32_t find(std::string_view id, uint64_t hash) const { return slots_[place_of(id, hash)].node; }
  /// Also takes "12.0" for "12" and "1e+05" for "100000", and the reverse; and accents in either
  /// composition.
  int32_t find_any_spelling(std::string_view id) const;
  /// Its number, which is new if it is.
  int32_t insert(std::string_view id, uint64_t hash);

  const std::vector<std::string>& names() const { return names_; }
  std::vector<std::string> take_names() && { return std::move(names_); }

 private:
  struct Slot {
    uint32_t tag = 0;
    int32_t node = kNone;
  };

  size_t place_of(std::string_view id, uint64_t hash) const;

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::vector<std::string> names_;
};

}  // namespace edgefuse::detail
