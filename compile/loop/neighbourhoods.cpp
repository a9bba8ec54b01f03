#include <algorithm>

#include <edgefuse/compile/analysis/locality.h>
#include <edgefuse/compile/loop/neighbourhoods.h>

namespace edgefuse::detail::loop {
namespace {

// The constant through which it gathers features from its own rows, or -1.
Value neighbours_of(const Dataflow& flow, const Body& body) {
  const std::vector<bool> live = body.live();
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id] || !body.is_wide_gather(id)) continue;
    for (const auto& [term, stride] : body[id].index.terms) {
      const Instruction& row = body[term];
      if (row.code == Code::Load && row.dtype == DType::Int32 && body.space.rows == row.size &&
          row.buffer != body.sweep->permutation && flow.is_constant(row.buffer) &&
          row.index.terms.size() == 1 && body[row.index.terms.begin()->first].axis == kEdge)
        return row.buffer;
    }
  }
  return -1;
}

}  // namespace

void NeighbourhoodFinder::apply_to(Body& body) {
  // Where a slice of 64 columns fits in the cache, slicing does as well.
  constexpr int64_t kSliceBytes = 256, kWideRowBytes = 2048;
  if (!target_.gpu || !body.sweep || !flow_.is_constant(body.sweep->row_pointers)) return;
  const int64_t slice_bytes = std::min(kSliceBytes, 4 * body.space.groups * body.space.channels);
  const Value index = neighbours_of(flow_, body);
  if (index < 0 || body.space.likely_rows() * slice_bytes <= target_.cache_bytes) return;

  const auto [entry, is_new] = found_.try_emplace(index);
  if (is_new) {
    const auto numbers = [&](Value value) {
      return flow_.source_of(value)->tensor.to_vector<int32_t>();
    };
    const int64_t cached_rows = target_.cache_bytes / kWideRowBytes;
    if (const auto order =
            local_order({numbers(body.sweep->row_pointers), numbers(index)}, cached_rows)) {
      // Large enough that rows of like degree still share a block.
      const int64_t size = std::max<int64_t>(cached_rows / 8, 1);
      std::vector<int32_t> of_row(order->size());
      for (int64_t place = 0; const int32_t row : *order)
        of_row[row] = static_cast<int32_t>(place++ / size);
      entry->second = std::make_shared<std::vector<int32_t>>(std::move(of_row));
    }
  }
  body.sweep->neighbourhoods = entry->second;
}

}  // namespace edgefuse::detail::loop
