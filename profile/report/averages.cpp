// A profile in words: its averages, their table, and the bottleneck.

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include <edgefuse/core/io/text.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/profile/report/event_times.h>
#include <edgefuse/profile/report/text_table.h>

namespace edgefuse {
namespace {

constexpr double kMebibyte = 1 << 20;
// With less of the step in kernels than this, faster kernels are not the cure. Recording alone adds
// a third to a very short step.
constexpr double kLeastBusyShare = 0.55;

using Group = std::tuple<std::string, std::string, std::string>;

Group group_of(const ProfileEvent& event, GroupBy grouping) {
  const std::string module = event.module.empty() ? "top level" : event.module;
  if (grouping == GroupBy::Module) return {module, module, ""};
  if (grouping == GroupBy::Shapes) return {event.name, module, event.shapes};
  return {event.name, "", ""};
}

double self_time(const Average& line, Device device) {
  return device.is_cuda() ? line.self_gpu_us : line.self_cpu_us;
}

double sort_key(const Average& line, SortBy order, Device device) {
  if (order == SortBy::Time) return self_time(line, device);
  if (order == SortBy::CpuTime) return line.self_cpu_us;
  if (order == SortBy::TotalCpuTime) return line.total_cpu_us;
  if (order == SortBy::Calls) return line.calls;
  return order == SortBy::Memory ? line.allocated_bytes : 0;
}

// Lest its time count twice in the group's total.
bool lies_within_its_group(const Profile& profile, const ProfileEvent& event, GroupBy grouping) {
  const Group group = group_of(event, grouping);
  for (int64_t outer = event.parent; outer >= 0; outer = profile.events[outer].parent) {
    if (group_of(profile.events[outer], grouping) == group) return true;
  }
  return false;
}

double time_of_all(const Profile& profile) {
  double total = 0;
  for (const Average& line : profile.averages({.rows = 0}))
    total += self_time(line, profile.device);
  return std::max(total, 1e-9);
}

std::string unless_zero(double value, int decimals) {
  return value > 0 ? fmt::format("{:.{}f}", value, decimals) : "-";
}

}  // namespace

std::vector<Average> Profile::averages(const AverageOptions& options) const {
  detail::at_least(0, options.rows, "the rows of a profile's table");
  const std::vector<detail::EventTimes> times = detail::times_of(*this);
  const double share = 1 / static_cast<double>(std::max<size_t>(steps().size(), 1));
  std::map<Group, std::pair<Average, double>> groups;
  for (size_t i = 0; i < events.size(); ++i) {
    const ProfileEvent& event = events[i];
    if (event.kind == EventKind::Gpu) continue;
    auto& [line, bytes] = groups[group_of(event, options.group_by)];
    if (options.group_by != GroupBy::Module || event.kind == EventKind::Op) line.calls += share;
    line.self_cpu_us += share * times[i].self_cpu;
    line.self_gpu_us += share * times[i].self_gpu;
    line.allocated_bytes += share * static_cast<double>(event.allocated_bytes);
    bytes += share * static_cast<double>(event.bytes);
    if (lies_within_its_group(*this, event, options.group_by)) continue;
    line.total_cpu_us += share * times[i].total_cpu;
    line.total_gpu_us += share * times[i].total_gpu;
  }

  std::vector<Average> lines;
  for (const auto& [group, totals] : groups) {
    Average& line = lines.emplace_back(totals.first);
    std::tie(line.name, line.module, line.shapes) = group;
    if (const double time = self_time(line, device); time > 0)
      line.gigabytes_a_second = totals.second / time / 1e3;
  }
  std::ranges::stable_sort(lines, std::greater{}, [&](const Average& line) {
    return sort_key(line, options.sort_by, device);
  });
  if (options.rows > 0 && options.rows < std::ssize(lines)) lines.resize(options.rows);
  return lines;
}

std::string Profile::table(const AverageOptions& options) const {
  const bool places = options.group_by == GroupBy::Shapes;
  const bool modules = options.group_by == GroupBy::Module;
  std::vector<detail::TextColumn> columns{
      {modules ? "module" : "name", false, 56}, {modules ? "ops" : "calls"}, {"share"}};
  if (device.is_cuda()) columns.insert(columns.end(), {{"self GPU µs"}, {"total GPU µs"}});
  columns.insert(columns.end(), {{"self CPU µs"}, {"total CPU µs"}, {"new MiB"}, {"GB/s"}});
  if (places) columns.insert(columns.end(), {{"module", false, 36}, {"shapes", false, 64}});

  const double all = time_of_all(*this);
  std::vector<std::vector<std::string>> rows;
  for (const Average& line : averages(options)) {
    std::vector<std::string> row{line.name, fmt::format("{:.4g}", line.calls),
                                 fmt::format("{:.1f}%", 100 * self_time(line, device) / all)};
    if (device.is_cuda())
      row.insert(row.end(), {unless_zero(line.self_gpu_us, 1), unless_zero(line.total_gpu_us, 1)});
    row.insert(row.end(), {unless_zero(line.self_cpu_us, 1), unless_zero(line.total_cpu_us, 1),
                           unless_zero(line.allocated_bytes / kMebibyte, 2),
                           unless_zero(line.gigabytes_a_second, 1)});
    if (places) row.insert(row.end(), {line.module, line.shapes});
    rows.push_back(std::move(row));
  }
  return detail::text_table(columns, std::move(rows));
}

std::string Profile::bottleneck() const {
  if (events.empty()) return "No step was recorded.\n";
  const StepTime step = median_step();
  const double busy = step.kernel_ms / step.wall_ms;
  std::string text =
      fmt::format("A step takes {:.3f} ms, and kernels run for {:.3f} ms ({:.0f}%).\n",
                  step.wall_ms, step.kernel_ms, 100 * busy);
  const bool host_bound = device.is_cuda() && busy < kLeastBusyShare;
  if (host_bound) {
    const bool replays = std::ranges::any_of(events, &ProfileEvent::replayed);
    text += fmt::format("The bottleneck is the host, for which the GPU waits. {}\n",
                        replays ? "Look at what runs between the replays."
                                : "Compiled in captured mode, a step is one launch.");
  }
  const Average top = averages({.group_by = GroupBy::Shapes, .rows = 1}).front();
  const std::string rate =
      top.gigabytes_a_second > 0 ? fmt::format(", at {:.1f} GB/s", top.gigabytes_a_second) : "";
  return text +
         detail::on_one_line(fmt::format("The {} is {} in {}: {:.0f}% of the {} time{}.",
                                         host_bound ? "longest kernel" : "bottleneck", top.name,
                                         top.module,
                                         100 * self_time(top, device) / time_of_all(*this),
                                         device.is_cuda() ? "GPU" : "CPU", rate)) +
         '\n';
}

}  // namespace edgefuse
