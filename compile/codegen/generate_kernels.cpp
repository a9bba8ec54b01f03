#include <algorithm>

#include <edgefuse/compile/codegen/epilogues.h>
#include <edgefuse/compile/codegen/generate_kernels.h>
#include <edgefuse/compile/codegen/horizontal_fusion.h>
#include <edgefuse/compile/inspect/print_loops.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/fail.h>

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
  return target.gpu && spec.fused && loop::is_small(spec.body, target);
}

// A predictor moves some steps to the host and runs others only once, so those stay apart. Tile
// kernels need far more registers and shared memory than others, and so join only their like.
int kind_to_fuse(const Program& program, const Step& step, const KernelSpec* spec) {
  if (spec == nullptr)
    return !step.calls.empty() && step.calls.front().op->run_jobs != nullptr &&
                   !program.serves_requests
               ? 1
               : 0;
  if ((program.serves_requests && spec->count) || !is_small_kernel(*spec, program.target)) return 0;
  if (!spec->tile) return 1;
  const bool is_one_wave =
      spec->tile->rows.expected() <= program.target.tensor_cores.multiprocessors * kBlockTileRows;
  return is_one_wave ? 2 + static_cast<int>(spec->tile->precision) : 0;
}

std::string loops_of(const KernelSpec& spec) {
  std::string text = spec.tile ? to_text(*spec.tile) : to_text(spec.body);
  for (const KernelSpec& epilogue : spec.epilogues) text += '\n' + to_text(epilogue.body);
  return text;
}

bool has_large_indices(const KernelSpec& spec) {
  return std::ranges::any_of(KernelSpec::bodies_of(spec), [](const loop::Body* body) {
    return body->largest_index > loop::kMostNarrowIndex;
  });
}

Emitted emit(const std::string& name, std::vector<KernelSpec> parts, const Target& target,
             bool widens) {
  for (KernelSpec& part : parts) {
    part.wide_indices = has_large_indices(part) && (widens || !part.may_widen);
    for (KernelSpec& epilogue : part.epilogues) epilogue.wide_indices = part.wide_indices;
    part.starts_early = target.overlaps_launches && is_small_kernel(part, target);
    part.exceeds_cache = target.gpu && part.body.sweep && !loop::is_small(part.body, target);
  }
  if (target.gpu) return emit_cuda(name, parts);
  return parts.front().tile ? emit_cpp_tile(parts.front()) : emit_cpp(parts.front());
}

}  // namespace

void generate_kernels(Program& program, std::map<size_t, KernelSpec> specs, bool fuses_horizontally,
                      Dump& dump) {
  const Target& target = program.target;
  for (auto& [number, spec] : specs) spec.numbers = program.steps[number].numbers.size();
  if (fuses_horizontally && target.gpu && !program.serves_requests)
    add_epilogues(program.steps, specs, target);
  std::vector<int> kinds(program.steps.size(), 0);
  for (size_t number = 0; fuses_horizontally && target.gpu && number < kinds.size(); ++number) {
    const auto spec = specs.find(number);
    kinds[number] =
        kind_to_fuse(program, program.steps[number], spec == specs.end() ? nullptr : &spec->second);
  }
  std::vector<Step> steps;
  std::vector<Pending> pending;
  for (std::vector<int> numbers : fuse_horizontally(program.steps, kinds)) {
    const bool is_a_kernel = specs.contains(numbers.front());
    // Blocks start in order, and sweeps take longest.
    std::ranges::stable_partition(
        numbers, [&](int step) { return is_a_kernel && specs.at(step).body.sweep; });
    Step& step = steps.emplace_back(
        merged_step(program.steps, numbers, "horizontal fusion of small independent kernels"));
    if (!is_a_kernel) continue;

    std::vector<KernelSpec> parts;
    parts.reserve(numbers.size());
    for (const int number : numbers) {
      KernelSpec& part = parts.emplace_back(std::move(specs.at(number)));
      if (dump.wanted())
        dump.write(fmt::format("loops-{}-{}.txt", steps.size(), part.name), loops_of(part));
    }
    Emitted emitted = emit(step.name, parts, target, /*widens=*/false);
    step.grid = emitted.grid;
    for (const auto& [rows, grid] : emitted.varying) step.varying.push_back({rows, grid});
    const auto may_widen = [](const KernelSpec& part) {
      return part.may_widen && has_large_indices(part);
    };
    if (std::ranges::any_of(parts, may_widen))
      step.wide_source =
          std::make_shared<KernelSource>(emit(step.name, parts, target, /*widens=*/true).source);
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
