#include <algorithm>
#include <optional>

#include <fmt/ranges.h>

#include <edgefuse/compile/codegen/horizontal_fusion.h>

namespace edgefuse::detail {
namespace {

// CUDA allows 4 KiB of parameters.
constexpr size_t kMostPointers = 500;

// Both are kernels, or both call one primitive.
bool are_alike(const Step& a, const Step& b) {
  return a.stage == b.stage && a.calls.empty() == b.calls.empty() &&
         (a.calls.empty() || a.calls[0].op == b.calls[0].op);
}

size_t arguments_of(const Step& step) { return step.buffers.size() + step.numbers.size() + 1; }

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

std::vector<std::vector<int>> fuse_horizontally(const std::vector<Step>& steps,
                                                const std::vector<int>& kinds) {
  std::vector<bool> done(steps.size(), false);
  const auto waits_for = [&](int step, int earlier) {
    return must_keep_order(steps[earlier], steps[step]);
  };
  std::optional<int> still_running;  // A large step that the launch being formed could overlap.
  const auto is_ready = [&](int step) {
    for (int earlier = 0; earlier < step; ++earlier) {
      if ((!done[earlier] || earlier == still_running) && waits_for(step, earlier)) return false;
    }
    return true;
  };
  std::vector<std::vector<int>> launches;
  for (int first = 0; first < std::ssize(steps); ++first) {
    if (done[first]) continue;
    const int previous = launches.empty() ? first : launches.back().front();
    still_running = kinds[previous] == 0 && !waits_for(first, previous) ? std::optional(previous)
                                                                        : std::nullopt;
    std::vector<int>& parts = launches.emplace_back(1, first);
    size_t pointers = arguments_of(steps[first]);
    for (int other = first + 1; kinds[first] != 0 && other < std::ssize(steps); ++other) {
      if (done[other] || kinds[other] != kinds[first] || !are_alike(steps[first], steps[other]) ||
          pointers + arguments_of(steps[other]) > kMostPointers || !is_ready(other))
        continue;
      parts.push_back(other);
      pointers += arguments_of(steps[other]);
    }
    for (const int part : parts) done[part] = true;
  }
  return launches;
}

Step merged_step(const std::vector<Step>& steps, const std::vector<int>& parts,
                 std::string_view how) {
  if (parts.size() == 1) return steps[parts.front()];
  Step merged{.name = fmt::format("{}_and_{}_more", steps[parts.front()].name, parts.size() - 1),
              .stage = steps[parts.front()].stage,
              .is_a_tile_kernel = steps[parts.front()].is_a_tile_kernel,
              .why_apart = steps[parts.front()].why_apart};
  std::vector<std::string> names;
  for (const int number : parts) {
    const Step& part = steps[number];
    names.push_back(part.name);
    append(merged.buffers, part.buffers);
    append(merged.writes, part.writes);
    append(merged.counted, part.counted);
    append(merged.offsets, part.offsets);
    append(merged.numbers, part.numbers);
    append(merged.calls, part.calls);
    append(merged.ops, part.ops);
    append(merged.notes, part.notes);
    append(merged.edge_tensors, part.edge_tensors);
    for (const std::string& module : part.modules) {
      if (std::ranges::find(merged.modules, module) == merged.modules.end())
        merged.modules.push_back(module);
    }
  }
  merged.notes.push_back(fmt::format("{}: {}", how, fmt::join(names, ", ")));
  return merged;
}

}  // namespace edgefuse::detail
