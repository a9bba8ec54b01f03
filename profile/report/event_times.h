#pragma once

#include <edgefuse/profile/profile.h>

namespace edgefuse::detail {

/// In microseconds. An event's own GPU time is that of the work that it launched itself.
struct EventTimes {
  double self_cpu = 0;
  double total_cpu = 0;
  double self_gpu = 0;
  double total_gpu = 0;
};

/// For each of the profile's events. Those of GPU work are 0: they count for its parent.
std::vector<EventTimes> times_of(const Profile& profile);

}  // namespace edgefuse::detail
