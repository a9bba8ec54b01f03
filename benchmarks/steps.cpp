// One job of steps.py in edgefuse. It prints a JSON line.
//
//     steps JOB DIR check               compares the loss and gradients with PyTorch's
//     steps JOB DIR MODE PRECISION      times a step: eager, captured, or constant
//
// "constant" closes over the batch of median size. A last word "profile" adds the plan and a
// profile.

#include <algorithm>
#include <chrono>

#include <edgefuse/core/fail.h>

#include "step_models.h"
#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr double kTolerance = 1e-10;
constexpr int kWarmUpPasses = 4, kTimedPasses = 7;

std::vector<NamedTensors> batches_in(const std::string& file, Device device, DType dtype) {
  std::vector<NamedTensors> batches;
  for (const auto& [key, tensor] : read_safetensors(file).tensors) {
    const size_t number = std::stoul(key);
    batches.resize(std::max(batches.size(), number + 1));
    batches[number][key.substr(key.find('.') + 1)] =
        (is_floating(tensor.dtype()) ? tensor.to(dtype) : tensor).to(device);
  }
  return batches;
}

/// `function` of a batch, compiled with the batch's tensors as its arguments.
class OnBatches {
 public:
  using Function = std::function<std::vector<Tensor>(const NamedTensors&)>;

  OnBatches(const Function& function, const NamedTensors& names, Mode mode)
      : compiled_(
            [function, batch = names](const auto&... tensors) {
              NamedTensors traced = batch;
              const std::array given{tensors...};
              for (size_t i = 0; auto& [name, tensor] : traced) tensor = given[i++];
              return function(traced);
            },
            {.mode = mode, .dynamic = Dynamic::On, .fullgraph = true}) {}

  std::vector<Tensor> operator()(const NamedTensors& batch) {
    std::array<Tensor, 6> given;
    for (size_t i = 0; const auto& [name, tensor] : batch) given.at(i++) = tensor;
    return std::apply(compiled_, given);
  }
  std::string explain() const { return compiled_.explain(); }

 private:
  using T = const Tensor&;
  Compiled<std::function<std::vector<Tensor>(T, T, T, T, T, T)>> compiled_;
};

double largest(const Tensor& x) { return abs(x).flatten().max(0).item(); }

bool check(StepModel& model, const std::string& stem, Device device) {
  const NamedTensors reference = read_safetensors(stem + ".reference.safetensors").tensors;
  model.to(DType::Float64);
  for (const auto& group : {model.named_parameters(), model.named_buffers()}) {
    for (const auto& [name, tensor] : group) tensor.assign(reference.at(name));
  }
  model.to(device);
  model.eval();
  const auto loss_and_gradients = [&](const NamedTensors& batch) {
    const Tensor loss = model.loss(batch);
    std::vector<Tensor> results = grad(loss, model.parameters());
    results.push_back(loss.detach());
    return results;
  };
  const NamedTensors batch = batches_in(stem + ".safetensors", device, DType::Float64).front();
  OnBatches compiled(loss_and_gradients, batch, Mode::Captured);
  compiled(batch);
  const std::vector<Tensor> results = compiled(batch);  // The first call is never a replay.
  const double loss_error = std::abs(results.back().item() / reference.at("loss").item() - 1);
  std::vector<Tensor> expected, errors;
  for (size_t i = 0; const auto& [name, tensor] : model.named_parameters()) {
    expected.push_back(reference.at("grad." + name).flatten());
    errors.push_back(results[i++].to(Device::cpu()).flatten() - expected.back());
  }
  const double gradient_error = largest(cat(errors)) / largest(cat(expected));
  fmt::print("{{\"loss_error\": {:.1e}, \"gradient_error\": {:.1e}}}\n", loss_error,
             gradient_error);
  return loss_error <= kTolerance && gradient_error <= kTolerance;
}

bool time_steps(StepModel& model, const std::string& stem, Device device, const Words& words) {
  std::vector<NamedTensors> batches = batches_in(stem + ".safetensors", device, DType::Float32);
  std::vector<NamedTensors> by_size = batches;
  std::ranges::sort(by_size, {},
                    [](const NamedTensors& batch) { return batch.at("edge_index").size(1); });
  const NamedTensors median = by_size[by_size.size() / 2];
  model.to(device);
  Adam adam(model.parameters(), {.lr = 1e-4});
  const bool is_constant = words[0] == "constant";
  const auto train = [&](const NamedTensors& batch) {
    const Tensor loss = model.loss(is_constant ? median : batch);
    adam.zero_grad();
    loss.backward();
    adam.step();
    return std::vector{loss.detach()};
  };
  if (is_constant) std::ranges::fill(batches, NamedTensors());
  OnBatches step(train, batches.front(), is_constant ? Mode::Captured : mode_named(words[0]));

  std::vector<double> times;
  double loss = 0;
  for (int pass = 0; pass < kWarmUpPasses + kTimedPasses; ++pass) {
    const auto start = std::chrono::steady_clock::now();
    Tensor last;
    for (const NamedTensors& batch : batches) last = step(batch).front();
    loss = last.item();
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    if (pass >= kWarmUpPasses) times.push_back(taken.count() / static_cast<double>(batches.size()));
  }
  std::ranges::sort(times);
  fmt::print("{{\"step_ms\": {:.4f}, \"peak_mib\": {}}}\n", times[times.size() / 2],
             device_stats(device).peak_bytes >> 20);
  if (words.back() == "profile") {
    Profiler profiler(device);
    for (const NamedTensors& batch : batches) step(batch), profiler.step();
    fmt::print("{}\n{}\n", profiler.stop().table({.rows = 60}), step.explain());
  }
  return std::isfinite(loss);
}

bool run(Device device, const Words& words) {
  if (words.size() < 3 || (words[2] != "check" && words.size() < 4))
    fail("give JOB DIR check, or JOB DIR MODE PRECISION");
  const auto model = model_for(words[0]);
  const std::string stem = words[1] + '/' + words[0];
  if (words[2] == "check") return check(*model, stem, device);
  for (const Precision each : {Precision::Fp32, Precision::Tf32, Precision::Bf16}) {
    if (words[3] == to_string(each)) set_precision(each);
  }
  if (words[3] != to_string(precision()))
    fail("the precision '{}' is not fp32, tf32 or bf16", words[3]);
  return time_steps(*model, stem, device, {words.begin() + 2, words.end()});
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::run);
}
