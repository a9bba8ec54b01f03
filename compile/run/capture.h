#pragma once

#include <edgefuse/compile/program.h>

namespace edgefuse::detail {

/// Records what `launch` queues for each step as one CUDA graph, in which steps that do not wait
/// for one another are parallel branches. Nothing runs until the result is called, to replay it.
std::function<void()> capture(const Program& program,
                              const std::function<void(const Step&)>& launch);

}  // namespace edgefuse::detail
