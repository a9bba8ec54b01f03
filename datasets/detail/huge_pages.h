#pragma once

#include <cstddef>
#include <cstdint>

#include <sys/mman.h>

namespace edgefuse::detail {

/// Reserves room in an empty vector or string, in huge pages if it is large. With small ones,
/// faults and TLB misses take a third of the time to read a large table.
template <class Container>
void reserve_huge(Container& container, size_t count) {
  constexpr size_t kHugePage = size_t{2} << 20U;
  container.reserve(count);
  const size_t bytes = count * sizeof(container[0]);
  auto* first = reinterpret_cast<char*>(container.data());
  const size_t skipped = -reinterpret_cast<uintptr_t>(first) % kHugePage;
  if (bytes >= 2 * kHugePage)
    madvise(first + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace edgefuse::detail
