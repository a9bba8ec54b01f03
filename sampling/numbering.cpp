#include <utility>

#include <edgefuse/datasets/detail/huge_pages.h>
#include <edgefuse/sampling/numbering.h>

namespace edgefuse::detail {
namespace {

thread_local std::vector<int32_t> spare_table;

}  // namespace

Numbering::Numbering(int64_t all_nodes) : table_(std::exchange(spare_table, {})) {
  if (std::ssize(table_) >= all_nodes) return;
  table_ = {};
  reserve_huge(table_, all_nodes);
  table_.resize(all_nodes, kNone);
}

Numbering::~Numbering() {
  for (const int32_t node : nodes_) table_[node] = kNone;
  spare_table = std::move(table_);
}

}  // namespace edgefuse::detail
