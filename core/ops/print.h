#pragma once

#include <iosfwd>
#include <string>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// Its elements, shortened if there are over 1,000, and its type. Waits for the device. While a
/// function is being compiled, its tensors have only a type.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace edgefuse
