#pragma once

#include <map>

#include <edgefuse/core/tracing/span.h>
#include <edgefuse/profile/profile.h>
#include <edgefuse/profile/record/gpu_activity.h>

namespace edgefuse::detail {

/// With no times and no place.
ProfileEvent event_of(SpanLabel label);

/// Appends each record under the event that launched it. Where that is one of `replays`, an op is
/// put in between for each step of the graph.
void add_gpu_events(Profile& profile, const std::vector<GpuRecord>& records,
                    const std::map<int64_t, std::shared_ptr<const GraphLabels>>& replays,
                    int64_t origin_ns);

}  // namespace edgefuse::detail
