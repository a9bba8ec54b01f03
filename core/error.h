#pragma once

#include <stdexcept>

namespace edgefuse {

/// What edgefuse throws. The message names the cause, and the process stays usable.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The host or the GPU could not supply the memory asked for.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace edgefuse
