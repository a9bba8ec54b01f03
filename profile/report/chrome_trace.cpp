// The Trace Event Format, with the categories and arguments by which TensorBoard's profiler
// knows a step, an op and a kernel.

#include <algorithm>
#include <chrono>

#include <fmt/ranges.h>
#include <unistd.h>

#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/json.h>
#include <edgefuse/profile/profile.h>

namespace edgefuse {
namespace {

using detail::Fields;

constexpr int64_t kGpuProcess = 0;
constexpr int64_t kHostProcess = 1;
constexpr int64_t kHostThread = 1;

std::string track_name(const char* what, int64_t process, int64_t thread, const std::string& name) {
  return detail::json_object({{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", thread}},
                             {{"args", {{"name", name}}}});
}

Fields details_of(const ProfileEvent& event) {
  Fields details;
  if (!event.module.empty()) details.emplace_back("module", event.module);
  if (!event.shapes.empty()) details.emplace_back("shapes", event.shapes);
  if (event.bytes > 0) details.emplace_back("bytes", event.bytes);
  if (event.allocated_bytes > 0) details.emplace_back("allocated bytes", event.allocated_bytes);
  return details;
}

std::string slice(const char* category, const std::string& name, const ProfileEvent& event,
                  const Fields& details) {
  const bool on_gpu = event.kind == EventKind::Gpu;
  return detail::json_object({{"ph", "X"},
                              {"cat", category},
                              {"name", name},
                              {"pid", on_gpu ? kGpuProcess : kHostProcess},
                              {"tid", on_gpu ? event.stream : kHostThread},
                              {"ts", event.start_us},
                              {"dur", event.duration_us}},
                             {{"args", details}});
}

std::string host_slice(const ProfileEvent& event, int64_t number) {
  Fields details = details_of(event);
  details.emplace_back("External id", number + 1);
  const bool is_step = event.kind == EventKind::Step;
  return slice(is_step || event.kind == EventKind::Module ? "user_annotation" : "cpu_op",
               is_step ? fmt::format("ProfilerStep#{}", event.step) : event.name, event, details);
}

/// Viewers drop a slice that overlaps another on its track, as a kernel that starts early does.
class GpuTracks {
 public:
  int64_t place(const ProfileEvent& work) {
    size_t track = 0;
    while (track < free_from_.size() && free_from_[track] > work.start_us) ++track;
    if (track == free_from_.size()) free_from_.emplace_back();
    free_from_[track] = work.start_us + work.duration_us;
    return static_cast<int64_t>(track) + 1;
  }
  int64_t count() const { return std::ssize(free_from_); }

 private:
  std::vector<double> free_from_;
};

void add_gpu_slices(const Profile& profile, std::vector<std::string>& lines) {
  std::vector<ProfileEvent> in_order;
  std::ranges::copy_if(profile.events, std::back_inserter(in_order),
                       [](const ProfileEvent& event) { return event.kind == EventKind::Gpu; });
  std::ranges::stable_sort(in_order, {}, &ProfileEvent::start_us);
  GpuTracks tracks;
  int64_t launches = 0;
  for (ProfileEvent& work : in_order) {
    const ProfileEvent& op = profile.events[work.parent];
    const int64_t launcher = op.replayed ? op.parent : work.parent;
    const Fields link{{"External id", launcher + 1}, {"correlation", ++launches}};
    // TensorBoard finds a kernel's op through a launch, so one is marked inside the op.
    ProfileEvent call = profile.events[launcher];
    call.start_us += call.duration_us / 2;
    call.duration_us = 0;
    lines.push_back(slice("Runtime", "launch", call, link));

    Fields details = details_of(op);
    details.insert(details.end(), link.begin(), link.end());
    details.insert(details.end(), {{"op", op.name}, {"device", 0}, {"stream", work.stream}});
    work.stream = tracks.place(work);
    lines.push_back(slice("kernel", work.name, work, details));
  }
  lines.push_back(track_name("process_name", kGpuProcess, 0, "GPU"));
  for (int64_t track = 1; track <= tracks.count(); ++track)
    lines.push_back(track_name("thread_name", kGpuProcess, track, "kernels"));
}

std::string memory_counter(const MemoryEvent& change) {
  return detail::json_object(
      {{"ph", "C"}, {"name", "memory"}, {"pid", kHostProcess}, {"ts", change.time_us}},
      {{"args", {{"bytes", change.live_bytes}}}});
}

}  // namespace

void Profile::save_chrome_trace(const std::filesystem::path& file) const {
  std::vector<std::string> lines{track_name("process_name", kHostProcess, 0, "edgefuse")};
  for (int64_t number = 0; number < std::ssize(events); ++number) {
    if (events[number].kind != EventKind::Gpu && !events[number].replayed)
      lines.push_back(host_slice(events[number], number));
  }
  if (device.is_cuda()) add_gpu_slices(*this, lines);
  std::ranges::transform(memory, std::back_inserter(lines), memory_counter);
  detail::write_file_atomically(
      file,
      fmt::format("{{\"schemaVersion\":1,\"traceEvents\":[\n{}\n]}}\n", fmt::join(lines, ",\n")));
}

std::filesystem::path Profile::save_for_tensorboard(const std::filesystem::path& folder) const {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  auto file = folder / fmt::format("edgefuse_{}.{}.pt.trace.json", getpid(), now.count());
  save_chrome_trace(file);
  return file;
}

}  // namespace edgefuse
