#include <algorithm>

#include <edgefuse/compile/passes/prune/row_sets.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

void mark(const std::vector<int32_t>& rows, std::vector<bool>& marks) {
  for (const int32_t row : rows) marks[row] = true;
}

}  // namespace

const std::vector<int32_t>& RowSets::read(Value index) {
  const auto [entry, is_new] = indices_.try_emplace(index);
  const TraceScope eagerly(nullptr);
  if (is_new) entry->second = assumptions_.fix(flow_, index).to_vector<int32_t>();
  return entry->second;
}

std::vector<int32_t> RowSets::entries(Value index, RowSet elements) {
  const std::vector<int32_t>& all = read(index);
  if (elements == nullptr) return all;
  std::vector<int32_t> chosen = *elements;
  for (int32_t& entry : chosen) entry = all[entry];
  return chosen;
}

RowSet RowSets::marked(const std::vector<bool>& marks) {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < std::ssize(marks); ++row) {
    if (marks[row]) rows.push_back(row);
  }
  return rows.size() == marks.size() ? nullptr : &*sets_.insert(std::move(rows)).first;
}

RowSet RowSets::unite(RowSet a, RowSet b, int64_t count) {
  if (a == b) return a;
  if (a == nullptr || b == nullptr) return nullptr;
  std::vector<bool> marks(count, false);
  mark(*a, marks);
  mark(*b, marks);
  return marked(marks);
}

RowSet RowSets::elements_in(Value index, RowSet segments) {
  if (segments == nullptr) return nullptr;
  for (const auto& [key, origin] : origins_) {
    if (key.first == index && origin == segments) return key.second;
  }
  std::vector<bool> chosen(segments->empty() ? 0 : segments->back() + 1, false);
  mark(*segments, chosen);
  std::vector<bool> marks;
  for (const int32_t segment : read(index))
    marks.push_back(segment < std::ssize(chosen) && chosen[segment]);
  const RowSet elements = marked(marks);
  origins_.try_emplace({index, elements}, segments);
  return elements;
}

std::optional<RowSet> RowSets::origin_of(Value index, RowSet elements) const {
  const auto found = origins_.find({index, elements});
  return found == origins_.end() ? std::nullopt : std::optional(found->second);
}

RowSet RowSets::segments_of(Value index, RowSet elements, int64_t count) {
  if (const std::optional<RowSet> origin = origin_of(index, elements)) return *origin;
  std::vector<bool> marks(count, false);
  mark(entries(index, elements), marks);
  return marked(marks);
}

Tensor RowSets::restricted(Value index, RowSet elements, RowSet segments) {
  return places(entries(index, elements), segments, flow_[index].type.device);
}

Tensor RowSets::places(std::vector<int32_t> rows, RowSet among, Device device) {
  if (among != nullptr && !among->empty()) {
    std::vector<int32_t> place(among->back() + 1);
    for (int32_t i = 0; i < std::ssize(*among); ++i) place[(*among)[i]] = i;
    for (int32_t& row : rows) row = place[row];
  }
  const auto [entry, is_new] = tensors_.try_emplace(std::move(rows));
  const TraceScope eagerly(nullptr);
  if (is_new) entry->second = tensor(entry->first).to(device);
  return entry->second;
}

}  // namespace edgefuse::detail
