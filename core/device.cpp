#include <bit>
#include <filesystem>
#include <mutex>

#include <edgefuse/core/cpu/cores.h>
#include <edgefuse/core/device.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/memory/allocator.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

thread_local Precision matmul_precision = Precision::Fp32;
thread_local int thread_limit = 0;  // Until it is set or first read.

bool machine_shows_a_gpu() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/nvidiactl", ignored);
}

}  // namespace

detail::Backend& detail::backend(Device device) {
  return device.is_cuda() ? cuda_backend() : cpu_backend();
}

bool Device::cuda_available() { return detail::cuda_problem().empty(); }

Device Device::cuda() {
  if (!cuda_available()) fail("no GPU can be used: {}", detail::cuda_problem());
  detail::choose_gpu();
  Device device;
  device.is_cuda_ = true;
  return device;
}

Device Device::cuda(int index) {
  if (cuda_available()) detail::choose_gpu(index);
  return cuda();
}

int Device::index() const { return is_cuda_ ? detail::choose_gpu() : 0; }

Device Device::best() {
  if (cuda_available()) return cuda();
  static std::once_flag reported;
  std::call_once(reported, [] {
    if (machine_shows_a_gpu()) detail::warn("the GPU is left unused: " + detail::cuda_problem());
  });
  return cpu();
}

std::string Device::description() const { return detail::backend(*this).description(); }

void Device::synchronize() const { detail::backend(*this).synchronize(); }

void* Device::stream() const { return detail::backend(*this).stream(); }

// The legacy stream's other name is the handle 1, which leaves null to mean our own.
StreamGuard::StreamGuard(Device device, void* stream)
    : device_(device),
      previous_(detail::backend(device).use_stream(
          stream != nullptr ? stream : std::bit_cast<void*>(uintptr_t{1}))) {}
StreamGuard::~StreamGuard() { detail::backend(device_).use_stream(previous_); }

std::string to_string(Device device) { return device.is_cuda() ? "cuda" : "cpu"; }

DeviceStats device_stats(Device device) {
  auto& allocator = detail::CachingAllocator::of(device);
  return {.live_bytes = allocator.live_bytes(),
          .peak_bytes = allocator.peak_bytes(),
          .kernels = detail::backend(device).kernels,
          .graph_launches = detail::backend(device).graph_launches};
}

void reset_peak_bytes(Device device) { detail::CachingAllocator::of(device).reset_peak(); }

std::string to_string(Precision precision) {
  constexpr const char* kNames[] = {"fp32", "tf32", "bf16"};
  return kNames[static_cast<size_t>(precision)];
}

void set_precision(Precision precision) {
  detail::refuse_while_tracing("set_precision", "call it before the function");
  matmul_precision = precision;
}

Precision precision() { return matmul_precision; }

void set_num_threads(int threads) {
  if (threads < 1) fail("set_num_threads: needs at least 1 thread, not {}", threads);
  thread_limit = threads;
}

int num_threads() {
  if (thread_limit == 0) thread_limit = detail::default_thread_count();
  return thread_limit;
}

}  // namespace edgefuse
