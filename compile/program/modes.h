#pragma once

#include <edgefuse/compile/options.h>

namespace edgefuse::detail {

/// Whether it replays a CUDA graph, given a GPU.
constexpr bool captures(Mode mode) { return mode == Mode::Captured || mode == Mode::Autotuned; }

constexpr bool tunes(Mode mode) { return mode == Mode::Autotuned || mode == Mode::AutotunedFused; }

}  // namespace edgefuse::detail
