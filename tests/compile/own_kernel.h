#pragma once

#include <cstdint>
#include <stdexcept>

namespace edgefuse::testing {

/// A user's CUDA kernel, queued on `stream`.
#ifdef EDGEFUSE_TEST_CUDA
void reverse_on_gpu(const float* from, float* to, int64_t count, void* stream);
#else
inline void reverse_on_gpu(const float* /*from*/, float* /*to*/, int64_t /*count*/,
                           void* /*stream*/) {
  throw std::logic_error("this build has no CUDA");
}
#endif

}  // namespace edgefuse::testing
