#include <cmath>
#include <map>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/profile/report/event_times.h>

namespace edgefuse {
namespace {

// The format has no escapes, so a semicolon becomes its full-width twin.
std::string frame(const std::string& name) {
  std::string text;
  for (const char letter : detail::on_one_line(name)) letter == ';' ? text += "；" : text += letter;
  return text;
}

}  // namespace

void Profile::save_folded_stacks(const std::filesystem::path& file, StackTime time) const {
  if (time == StackTime::Gpu && !device.is_cuda())
    fail("save_folded_stacks: this profile is of the CPU, so it has no GPU time");
  const std::vector<detail::EventTimes> times = detail::times_of(*this);
  std::vector<std::string> stacks;
  std::map<std::string, double> microseconds;
  for (const ProfileEvent& event : events) {
    std::string stack;
    if (event.parent >= 0) {
      stack = stacks[event.parent] + ';';
      // No module runs around a compiled function's kernels.
      if (event.kind == EventKind::Op && event.module != events[event.parent].module)
        stack += frame(event.module) + ';';
    }
    stack += frame(event.name);
    const detail::EventTimes& own = times[stacks.size()];
    microseconds[stack] += time == StackTime::Gpu ? own.self_gpu : own.self_cpu;
    stacks.push_back(std::move(stack));
  }
  std::string text;
  for (const auto& [stack, total] : microseconds) {
    if (const int64_t count = std::llround(1e3 * total); count > 0)
      text += fmt::format("{} {}\n", stack, count);
  }
  detail::write_file_atomically(file, text);
}

}  // namespace edgefuse
