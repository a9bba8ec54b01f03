#pragma once

#include <filesystem>
#include <optional>

namespace edgefuse::detail {

/// How many cores this thread's affinity mask holds.
int cores_in_affinity_mask();

/// The cores' worth of time that a cgroup's folder allows, rounded up, as `docker --cpus` sets it.
std::optional<int> cores_in_quota(const std::filesystem::path& cgroup);

/// OMP_NUM_THREADS, as PyTorch reads it; else the cores that the mask and the quota allow.
int default_thread_count();

}  // namespace edgefuse::detail
