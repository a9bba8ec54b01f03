#include <algorithm>
#include <bit>

#include <edgefuse/compile/program/capacities.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

// Padding may cost this much, a few microseconds' worth, or else this share of the padded work.
constexpr int64_t kNegligibleBytes = int64_t{8} << 20;
constexpr int64_t kWasteShare = 64;
// A block that finds no rows takes a GPU about as long as so many bytes do.
constexpr int64_t kBytesAnIdleBlock = 2048;

int64_t floor_to_power_of_two(int64_t count) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
}

// What grows with the capacities. Kernels read true counts, but a matmul runs over padding. A
// tile kernel does not, yet its operands are what fills the memory.
int64_t padded_work(const Program& program, Counts capacities) {
  set_bounds(program, capacities);
  int64_t bytes = 0;
  for (const Step& step : program.steps) {
    for (auto [rows, grid] : step.varying) {
      grid.rows = rows.at(capacities);
      bytes += grid.blocks() * kBytesAnIdleBlock;
    }
    if (!step.is_a_tile_kernel && (step.calls.empty() || step.calls.front().op->run == nullptr))
      continue;
    for (const int buffer : step.buffers) bytes += program.buffers[buffer].bytes(capacities);
  }
  return bytes;
}

std::vector<Size> sizes_in(const Program& program) {
  std::vector<Size> sizes;
  sizes.reserve(program.buffers.size());
  for (const Buffer& buffer : program.buffers) sizes.push_back(buffer.type.shape.rows());
  for (const Step& step : program.steps) {
    for (const Step::VaryingGrid& part : step.varying) sizes.push_back(part.rows);
    for (const LibraryCall& call : step.calls) sizes.push_back(call.attributes.segments);
    for (const Step::Counted& counted : step.counted)
      sizes.push_back(program.domains[counted.domain].bound.value_or(0));
  }
  return sizes;
}

}  // namespace

// Buckets begin far apart and draw closer: at powers of 4, then of 2, then in four steps between
// each two powers of 2.
int64_t capacity_for(int64_t count) {
  for (int64_t capacity = 256; capacity <= 131072; capacity *= capacity < 16384 ? 4 : 2) {
    if (count <= capacity) return capacity;
  }
  const int64_t step = floor_to_power_of_two(count) / 4;
  return ceil_div(count, step) * step;
}

void set_bounds(const Program& program, Counts& counts) {
  for (const Step& step : program.steps) {
    for (const Step::Counted& counted : step.counted) {
      const RowDomain& domain = program.domains[counted.domain];
      if (domain.bound) counts[counted.domain] = domain.bound->at(counts) / domain.bound_divisor;
    }
  }
}

Counts expected_counts(const Program& program) {
  Counts counts;
  counts.reserve(program.domains.size());
  for (const RowDomain& domain : program.domains) counts.push_back(domain.size.expected());
  return counts;
}

Buckets::Buckets(const Program& program, bool pads)
    : program_(program), uses_(program.domains.size()) {
  for (const Size& size : sizes_in(program)) {
    for (const Domain& domain : size.domains()) uses_[domain.number].sizes_anything = true;
  }
  for (const Step& step : program.steps) {
    for (const Step::Counted& counted : step.counted) uses_[counted.domain].is_counted = true;
    for (const LibraryCall& call : step.calls) {
      if (!pads || call.op != &ir::kFlatMatmul) continue;
      for (const Domain& domain : call.attributes.shape.numel().domains())
        uses_[domain.number].must_be_exact = true;
    }
  }
  constexpr int64_t kMoreRows = 4096;
  for (size_t domain = 0; pads && domain < uses_.size(); ++domain) {
    Counts counts = expected_counts(program);
    const int64_t before = padded_work(program, counts);
    counts[domain] += kMoreRows;
    uses_[domain].cost = (padded_work(program, counts) - before) / kMoreRows;
  }
}

Counts Buckets::capacities(const Counts& counts) const {
  int64_t work = 0;
  for (size_t domain = 0; domain < uses_.size(); ++domain)
    work += uses_[domain].cost * counts[domain];
  const int64_t allowed = std::max(kNegligibleBytes, work / kWasteShare);
  Counts capacities(uses_.size(), 0);
  for (size_t domain = 0; domain < uses_.size(); ++domain) {
    if (!is_padded(domain)) continue;
    const int64_t count = counts[domain];
    int64_t& capacity = capacities[domain] =
        uses_[domain].must_be_exact ? count : capacity_for(count);
    if (uses_[domain].cost == 0) continue;
    const int64_t step = floor_to_power_of_two(std::max<int64_t>(allowed / uses_[domain].cost, 16));
    capacity = std::min(capacity, ceil_div(std::max<int64_t>(count, 1), step) * step);
  }
  // A feed's sizes follow from its inputs', which are therefore not rounded up.
  for (const TracedFeed& fed : program_.feeds) {
    for (const auto& [source, type] : fed.inputs) {
      for (const Domain& domain : type.shape.rows().domains())
        capacities[domain.number] = counts[domain.number];
    }
    const Shape most = fed.feed->capacities(fed.input_rows(counts));
    for (size_t i = 0; i < most.size(); ++i) capacities[fed.counts[i].domain()->number] = most[i];
  }
  set_bounds(program_, capacities);
  return capacities;
}

// A feed's capacities come in no buckets, so there the largest plan serves all calls.
bool Buckets::suits(const Counts& offered, const Counts& needed) const {
  const bool needs_the_same =
      program_.feeds.empty() || std::ranges::any_of(uses_, &Use::must_be_exact);
  return needs_the_same ? offered == needed
                        : std::ranges::equal(offered, needed, std::greater_equal());
}

}  // namespace edgefuse::detail
