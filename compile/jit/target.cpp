#include <utility>

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {
namespace {

thread_local const Target* override_for_cpu = nullptr;

}  // namespace

TensorCores tensor_cores_of(int architecture, int64_t multiprocessors, int64_t shared_bytes) {
  // A B200 needs instructions of its own to keep up with its memory, and the library has those.
  if (architecture < 80 || architecture / 10 == 10) return {};
  // The A100 and H100. On consumer chips, tf32 is at most twice as fast as fp32.
  const bool outrun_fp32 = architecture == 80 || architecture == 90;
  return {multiprocessors, shared_bytes, outrun_fp32};
}

Target target_for(Device device) {
  if (device.is_cuda()) return cuda_target();
  return override_for_cpu != nullptr ? *override_for_cpu : cpu_target();
}

TargetOverride::TargetOverride(Target target)
    : target_(std::move(target)), previous_(std::exchange(override_for_cpu, &target_)) {}

TargetOverride::~TargetOverride() { override_for_cpu = previous_; }

}  // namespace edgefuse::detail
