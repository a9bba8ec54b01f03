#include <algorithm>

#include <edgefuse/compile/emit/cpp_printer.h>

namespace edgefuse::detail {
namespace {

using loop::Axes;
using loop::Id;
using loop::kChannel;
using loop::kGroup;

constexpr int64_t kLanes = 8;

}  // namespace

CppPrinter::CppPrinter(const KernelSpec& kernel)
    : Printer(kernel, kGroup | kChannel),
      tile_channels(body.reduces_across_channels()
                        ? body.space.channels
                        : std::min(body.space.channels, body.schedule.slice)),
      tile_groups(std::clamp<int64_t>(body.schedule.slice / tile_channels, 1, body.space.groups)),
      across_groups_(tile_channels <= 4 && tile_groups >= 4) {}

void CppPrinter::open_run_block() {
  line("");
  line("static EF_INLINE void run_block(");
  for (const std::string& declaration : expressions.parameter_declarations())
    line("    {}", declaration);
  line("    Long rows, Long row_blocks, Long block) {{");
}

void CppPrinter::print_entry_point() {
  line("");
  line("extern \"C\" void {}(void* const* buffers, Long rows, Long row_blocks, Long block) {{",
       spec.name);
  line("run_block(");
  for (size_t i = 0; i < spec.parameters.size(); ++i) {
    line("    static_cast<{}>(buffers[{}]),", pointer_type(spec.parameters[i]), i);
  }
  for (size_t i = 0; i < spec.numbers; ++i)
    line("    reinterpret_cast<Long>(buffers[{}]),", spec.parameters.size() + i);
  line("    rows, row_blocks, block);");
  line("}}");
}

// The axis that vectors run along comes last.
std::string CppPrinter::in_layout(Axes axes, const std::string& group,
                                  const std::string& channel) const {
  const std::string groups = (axes & kGroup) != 0 ? "[" + group + "]" : "";
  const std::string channels = (axes & kChannel) != 0 ? "[" + channel + "]" : "";
  return across_groups_ ? channels + groups : groups + channels;
}

std::string CppPrinter::extents(Axes axes) const {
  return in_layout(axes, std::to_string(tile_groups), std::to_string(tile_channels));
}

std::string CppPrinter::subscripts(Axes axes) const { return in_layout(axes, "j", "i"); }

std::string CppPrinter::running_total(Id reduction) { return variable(reduction) + "_lanes"; }
std::string CppPrinter::total(Id reduction) const {
  return variable(reduction) + subscripts(tile_axes_of(reduction));
}

// A load down a column would keep the whole loop around it from being vectorised.
bool CppPrinter::loads_early(Id load) const {
  return std::ranges::any_of(body[load].index.terms, [&](const auto& term) {
    return body[term.first].axis == kChannel && term.second > kLanes;
  });
}

bool CppPrinter::only_sums(const Run& run) const {
  return std::ranges::all_of(run.channel_reductions,
                             [&](Id id) { return body[id].reducer == Reducer::Sum; });
}

// Whether its sums over channels stay in vectors until all groups are done.
bool CppPrinter::sums_by_lane(const Run& run) const {
  return !run.channel_reductions.empty() && tile_channels % kLanes == 0 &&
         body.space.groups % tile_groups == 0 && only_sums(run) &&
         std::ranges::all_of(run.channel_reductions,
                             [&](Id id) { return is_floating(body[id].dtype); });
}

int64_t CppPrinter::groups_of(const Run& run) const {
  return (run.axes & kGroup) != 0 ? tile_groups : 1;
}

void CppPrinter::open_run(const Run& run) {
  by_lane_ = sums_by_lane(run);
  for (const Id id : run.channel_reductions) {
    if (by_lane_)
      line("{} {}[{}];", expressions.type_of(id), running_total(id), groups_of(run) * kLanes);
  }
  if ((run.axes & kGroup) != 0) {
    // Unrolled, a small tile's arrays can live in registers.
    const bool unrolls = tile_groups * tile_channels <= 64 && run.statements.size() <= 8;
    if ((run.axes & kChannel) == 0 || across_groups_) {
      line("#pragma omp simd");
    } else if (unrolls) {
      line("#pragma GCC unroll {}", tile_groups);
    }
    line("for (int j = 0; j < groups; ++j) {{");
    if (!run.statements.empty()) line("const Int group = first_group + j;");
  }
  if ((run.axes & kChannel) == 0) return;
  by_lane_ ? open_lanes(run) : open_channels(run);
  if (!run.statements.empty()) line("const Int channel = first_channel + i;");
}

void CppPrinter::open_lanes(const Run& run) {
  lane_ = (run.axes & kGroup) != 0 ? fmt::format("[j * {} + lane]", kLanes) : "[lane]";
  for (const Id id : run.channel_reductions) {
    line("for (int lane = 0; lane < {}; ++lane) {}{} = 0;", kLanes, running_total(id), lane_);
  }
  if (run.statements.size() <= 8) line("#pragma GCC unroll 8");
  line("for (int first = 0; first < channels; first += {}) {{", kLanes);
  line("#pragma omp simd");
  line("for (int lane = 0; lane < {}; ++lane) {{", kLanes);
  line("const int i = first + lane;");
}

// OpenMP's reduction clause takes a plain variable, so each group's total passes through one.
void CppPrinter::open_channels(const Run& run) {
  std::string pragma = "#pragma omp simd";
  for (const Id reduction : run.channel_reductions) {
    line("{} {} = {};", expressions.type_of(reduction), running_total(reduction), total(reduction));
    pragma += fmt::format(" reduction(+ : {})", running_total(reduction));
  }
  if (across_groups_ || (tile_channels < kLanes && !run.channel_reductions.empty())) {
    line("#pragma GCC unroll {}", tile_channels);
  } else if (only_sums(run)) {
    add_line(pragma);
  }
  line("for (int i = 0; i < channels; ++i) {{");
}

void CppPrinter::close_run(const Run& run) {
  if ((run.axes & kChannel) != 0) line("}}");
  if (by_lane_) line("}}");
  for (const Id id : run.channel_reductions) {
    if (!by_lane_) line("{} = {};", total(id), running_total(id));
  }
  if ((run.axes & kGroup) != 0) line("}}");
  for (const Id id : run.channel_reductions) {
    if (!by_lane_) continue;
    line("ef::sum_lanes<{}>({}{}, {});", groups_of(run), (run.axes & kGroup) != 0 ? "" : "&",
         variable(id), running_total(id));
  }
}

void CppPrinter::accumulate_channel(Id reduction) {
  add_line(accumulation(reduction, running_total(reduction) + (by_lane_ ? lane_ : "")));
}

}  // namespace edgefuse::detail
