#pragma once

#include "fuzz/program.h"

namespace edgefuse::fuzz {

/// One or two layers of message passing on a random graph. It is well typed and well posed, and
/// depends on nothing but the seed.
Program random_program(uint64_t seed);

/// The same with MLPs on the edges and the nodes, whose widths suit tile kernels. Most have
/// so many `copies` of a graph of some hundred edges.
Program random_edge_mlp(uint64_t seed, int64_t copies);

/// The same in the shape of a node classifier, which the compiler can specialise: it closes over
/// its data, often sparse, applies dropout, and reads few rows of its result.
Program random_classifier(uint64_t seed);

}  // namespace edgefuse::fuzz
