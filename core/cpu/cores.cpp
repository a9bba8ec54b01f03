#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <thread>

#include <fmt/format.h>
#include <sched.h>

#include <edgefuse/core/cpu/cores.h>
#include <edgefuse/core/environment.h>

namespace edgefuse::detail {
namespace {

// In a list such as "4,2", the later counts are for nested loops.
std::optional<int> threads_asked_for() {
  const auto text = environment("OMP_NUM_THREADS");
  if (!text) return std::nullopt;
  if (int count = 0; std::istringstream(*text) >> count && count > 0) return count;
  warn(fmt::format("OMP_NUM_THREADS is ignored, as '{}' is not a positive number", *text));
  return std::nullopt;
}

}  // namespace

int cores_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::thread::hardware_concurrency());  // More than a cpu_set_t holds.
}

std::optional<int> cores_in_quota(const std::filesystem::path& cgroup) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {
    // Version 1 of cgroups.
    std::ifstream(cgroup / "cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

int default_thread_count() {
  static const std::optional<int> asked = threads_asked_for();
  if (asked) return *asked;
  static const std::optional<int> quota = cores_in_quota("/sys/fs/cgroup");
  return std::min(cores_in_affinity_mask(), quota.value_or(INT32_MAX));
}

}  // namespace edgefuse::detail
