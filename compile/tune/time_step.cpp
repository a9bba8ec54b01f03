#include <algorithm>
#include <chrono>
#include <map>

#include <edgefuse/compile/run/runner.h>
#include <edgefuse/compile/tune/time_step.h>
#include <edgefuse/core/creation.h>

namespace edgefuse::detail {
namespace {

constexpr int kTimings = 3;
// Long enough that starting and waiting for the device do not decide.
constexpr double kLeastSeconds = 2e-4;
constexpr int kRepeatsOfAShortStep = 32;

Program with_only(const Program& program, const Step& step) {
  Program alone{.device = program.device, .target = program.target};
  Step& copy = alone.steps.emplace_back(step);
  std::map<int, int> renumbered;
  for (int& number : copy.buffers) {
    const Buffer& buffer = program.buffers[number];
    const bool constant = buffer.place == Buffer::Place::Source &&
                          program.sources[buffer.where].role == Source::Role::Constant;
    const Tensor data = constant
                            ? program.sources[buffer.where].tensor
                            : ones(buffer.type.shape.fixed(), {buffer.type.dtype, program.device});
    number = renumbered[number] = static_cast<int>(alone.buffers.size());
    alone.buffers.push_back({buffer.type, Buffer::Place::Source, number});
    alone.sources.push_back({.role = Source::Role::Constant, .tensor = data});
  }
  for (LibraryCall& call : copy.calls) {
    for (auto* operands : {&call.inputs, &call.results}) {
      for (LibraryCall::Operand& operand : *operands)
        operand.buffer = renumbered.at(operand.buffer);
    }
  }
  return alone;
}

double least_seconds(const Program& program) {
  std::vector<Tensor> sources;
  sources.reserve(program.sources.size());
  for (const Source& source : program.sources) sources.push_back(source.tensor);
  const auto runner =
      program_runner(program, program.steps.size() > 1 ? Mode::Captured : Mode::Fused);
  Counts none;
  double least = 1e9;
  for (int run = 0; run <= kTimings; ++run) {
    program.device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    runner->run(sources, none);
    program.device.synchronize();
    least = std::min(
        least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least / static_cast<double>(program.steps.size());
}

}  // namespace

double time_step(const Program& program, const Step& step) {
  Program alone = with_only(program, step);
  const double seconds = least_seconds(alone);
  if (seconds >= kLeastSeconds) return seconds;
  alone.steps.resize(kRepeatsOfAShortStep, Step(alone.steps.front()));
  return least_seconds(alone);
}

}  // namespace edgefuse::detail
