#pragma once

#include <cstddef>
#include <new>

namespace edgefuse::cli {

/// What `new` throws in this program. A library must leave that operator to its user, so only
/// here can a container that is refused memory tell how much it asked for.
struct HostShortage : std::bad_alloc {
  explicit HostShortage(size_t asked) : bytes(asked) {}

  size_t bytes;
};

}  // namespace edgefuse::cli
