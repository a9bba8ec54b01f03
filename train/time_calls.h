#pragma once

#include <cstdint>
#include <functional>

#include <edgefuse/train/timing.h>

namespace edgefuse::detail {

/// Times at least `calls` calls, and goes on until `seconds` have passed. `prepare`, if given,
/// runs untimed before each. A call must wait for any work that it queues, as reading a result
/// does.
Timings time_calls(int64_t calls, double seconds, const std::function<void()>& call,
                   const std::function<void()>& prepare = {});

}  // namespace edgefuse::detail
