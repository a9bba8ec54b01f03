#pragma once

#include <cstdint>
#include <vector>

namespace edgefuse::detail {

/// Numbers some of a graph's nodes in the order that they are met. Its table has an entry for every
/// node, which beats hashing; a thread keeps that between uses, and clears only what was touched.
class Numbering {
 public:
  static constexpr int32_t kNone = -1;

  explicit Numbering(int64_t all_nodes);
  Numbering(const Numbering&) = delete;
  Numbering& operator=(const Numbering&) = delete;
  ~Numbering();

  int32_t find(int32_t node) const { return table_[node]; }

  int32_t add(int32_t node) {
    if (table_[node] == kNone) {
      nodes_.push_back(node);
      table_[node] = static_cast<int32_t>(nodes_.size()) - 1;
    }
    return table_[node];
  }

  const std::vector<int32_t>& nodes() const { return nodes_; }

 private:
  std::vector<int32_t> table_;
  std::vector<int32_t> nodes_;
};

}  // namespace edgefuse::detail
