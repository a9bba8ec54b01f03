#pragma once

#include <functional>
#include <memory>

#include <edgefuse/core/device.h>

namespace edgefuse {

/// Gives so many bytes, aligned to 64, in a pointer that frees them. On a GPU, work that is queued
/// on the device's stream() may use them both at once and after they are freed.
using Allocator = std::function<std::shared_ptr<void>(int64_t bytes)>;

/// From now on, the device's tensors take their memory from `allocator`, as from another
/// framework's cache. Null restores our own. No other thread may be making tensors meanwhile.
void set_allocator(Device device, Allocator allocator);

}  // namespace edgefuse
