#pragma once

#include <edgefuse/compile/program/program.h>
#include <edgefuse/core/tracing/span.h>

namespace edgefuse::detail {

/// What the profiler is told of one of the program's steps, at these sizes.
SpanLabel label_of(const Program& program, const Step& step, const Counts& counts);

}  // namespace edgefuse::detail
