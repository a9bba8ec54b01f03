#pragma once

#include <algorithm>
#include <array>

#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitive.h>

namespace edgefuse::detail {

/// One use of a primitive that has several results, or whose uses can share a launch. All its
/// tensors are contiguous.
struct Invocation {
  template <class T>
  const T* input(size_t number) const {
    return address_as<T>(call.in[number]);
  }
  /// Null if it is not wanted.
  template <class T>
  T* result(size_t number) const {
    return number < results.size() && results[number].defined() ? address_as<T>(results[number])
                                                                : nullptr;
  }
  /// A program that pads gives true counts as further inputs: the rows of the first input, and then
  /// the `segments`.
  Count count(size_t input_number, int64_t most) const {
    return {most, input_number < call.in.size() ? input<int64_t>(input_number) : nullptr};
  }

  Call call;
  std::span<const Tensor> results;
  Fault* fault = nullptr;  ///< On a GPU: pinned memory to report to, in the place of the device's.
};

/// Gives the back end's `kKernel` the arguments of many jobs at once. It allocates nothing.
template <auto kArgsOf, auto kKernel>
void run_together(std::span<const Invocation> jobs) {
  Backend& device = backend(jobs.front().results.front().device());
  std::array<decltype(kArgsOf(jobs.front())), 16> args;
  for (size_t count = 0; !jobs.empty(); jobs = jobs.subspan(count)) {
    count = std::min(jobs.size(), args.size());
    std::ranges::transform(jobs.first(count), args.begin(), kArgsOf);
    (device.*kKernel)({args.data(), count});
  }
}

}  // namespace edgefuse::detail
