#pragma once

#include <edgefuse/compile/fuse/group.h>

namespace edgefuse::detail {

/// Gives each dot a tile kernel, and chains to it the kernels and dots over the same rows that
/// feed it, follow it or read what it reads. The join that spares the most memory traffic goes
/// first, until the kernels are full. A group that has joined another is left with no members.
void chain_into_tiles(const Dataflow& flow, const std::vector<bool>& materialised,
                      const Target& target, std::vector<Group>& groups);

}  // namespace edgefuse::detail
