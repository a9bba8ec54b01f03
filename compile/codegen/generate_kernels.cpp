#include <algorithm>

#include <fmt/format.h>

#include <edgefuse/compile/codegen/generate_kernels.h>
#include <edgefuse/compile/codegen/horizontal_fusion.h>
#include <edgefuse/compile/inspect/print_loops.h>
#include <edgefuse/core/cpu/parallel.h>

namespace edgefuse::detail {
namespace {

struct Pending {
  KernelSource source;
  std::vector<size_t> steps;
};

void build_all(const std::vector<Pending>& kernels, const Target& target,
               std::vector<Step>& steps) {
  parallel_for(std::ssize(kernels), [&](int64_t i) {
    const auto kernel = target.build(kernels[i].source);
    for (const size_t step : kernels[i].steps) steps[step].kernel = kernel;
  });
}

bool is_small_kernel(const KernelSpec& spec, const Target& target) {
  return target.gpu && spec.fused && !spec.may_be_large && loop::is_small(spec.body, target);
}

Emitted emit(const std::string& name, std::vector<KernelSpec> parts, const Target& target) {
  if (!target.gpu) return emit_cpp(parts.front());
  for (KernelSpec& part : parts) {
    part.starts_early = target.overlaps_launches && is_small_kernel(part, target);
    part.exceeds_cache = part.body.sweep && !loop::is_small(part.body, target);
  }
  return parts.size() == 1 ? emit_cuda(parts.front()) : emit_cuda_horizontal(name, parts);
}

}  // namespace

void generate_kernels(Program& program, std::map<size_t, KernelSpec> specs, bool fuses_horizontally,
                      const Target& target, Dump& dump) {
  std::vector<bool> small(program.steps.size(), false);
  for (const auto& [step, spec] : specs)
    small[step] = fuses_horizontally && !spec.counts_rows && is_small_kernel(spec, target);

  std::vector<Step> steps;
  std::vector<Pending> pending;
  for (std::vector<int> numbers : fuse_horizontally(program.steps, small)) {
    // Blocks start in order, and sweeps take longest.
    std::ranges::stable_partition(
        numbers, [&](int step) { return small[step] && specs.at(step).body.sweep; });
    Step& step = steps.emplace_back(merged_step(program.steps, numbers));
    if (!specs.contains(numbers.front())) continue;
    std::vector<KernelSpec> parts;
    parts.reserve(numbers.size());
    for (const int number : numbers) parts.push_back(std::move(specs.at(number)));

    for (const KernelSpec& part : parts) {
      if (dump.wanted())
        dump.write(fmt::format("loops-{}-{}.txt", steps.size(), part.name), to_text(part.body));
    }
    const bool counts_rows = parts.front().counts_rows;
    Emitted emitted = emit(step.name, std::move(parts), target);
    if (counts_rows) emitted.grid.rows = step.grid.rows;
    step.grid = emitted.grid;
    if (dump.wanted()) {
      dump.write(fmt::format("kernel-{}-{}.{}", steps.size(), step.name, target.gpu ? "cu" : "cpp"),
                 emitted.source.text);
    }
    auto same = std::ranges::find_if(
        pending, [&](const Pending& other) { return other.source.text == emitted.source.text; });
    if (same == pending.end()) same = pending.insert(same, {std::move(emitted.source), {}});
    same->steps.push_back(steps.size() - 1);
  }
  build_all(pending, target, steps);
  program.steps = std::move(steps);
}

}  // namespace edgefuse::detail
