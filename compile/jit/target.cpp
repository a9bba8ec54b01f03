#include <utility>

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {
namespace {

thread_local const Target* override_for_cpu = nullptr;

}  // namespace

Target target_for(Device device) {
  if (device.is_cuda()) return cuda_target();
  return override_for_cpu != nullptr ? *override_for_cpu : cpu_target();
}

TargetOverride::TargetOverride(Target target)
    : target_(std::move(target)), previous_(std::exchange(override_for_cpu, &target_)) {}

TargetOverride::~TargetOverride() { override_for_cpu = previous_; }

}  // namespace edgefuse::detail
