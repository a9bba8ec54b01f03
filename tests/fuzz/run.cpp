#include "fuzz/run.h"

#include <cmath>
#include <span>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>

namespace edgefuse::fuzz {
namespace {

// The inputs, `picked`, and the weights of two outputs.
constexpr size_t kMostArguments = kMostInputs + 3;

// Drawn in float32, which float64 holds exactly. A matrix is scaled so that matmuls stay near 1.
Tensor draw(const Type& type, const Topology& topology, uint64_t seed) {
  const bool is_matrix = type.rows == Rows::None && type.features.size() == 2;
  const double terms = is_matrix ? std::max(type.features[0], type.features[1]) : 1;
  manual_seed(seed);
  return uniform(shape_on(topology, type), 1.5 / std::sqrt(terms));
}

std::vector<Step> inputs_of(const Program& program) {
  std::vector<Step> inputs = program.steps;
  std::erase_if(inputs, [](const Step& step) { return step.op != nullptr; });
  return inputs;
}

Tensors forward(const Program& program, const Data& data) {
  Tensors values;
  const auto values_of = [&](const std::vector<Value>& places) {
    Tensors tensors;
    for (const Value place : places) tensors.push_back(values[place]);
    return tensors;
  };
  auto next_input = data.inputs.begin();
  for (const Step& step : program.steps) {
    values.push_back(step.op == nullptr
                         ? *next_input++
                         : (*step.op)(values_of(step.operands), data.graph, data.picked));
  }
  return values_of(program.outputs);
}

Tensors with_gradients(Tensors outputs, const Data& data) {
  Tensor total = (outputs[0] * data.weights[0]).sum();
  for (size_t i = 1; i < outputs.size(); ++i) total = total + (outputs[i] * data.weights[i]).sum();
  Tensors variables = data.inputs;
  std::erase_if(variables, [](const Tensor& input) { return !input.requires_grad(); });
  for (const Tensor& gradient : grad(total, variables)) outputs.push_back(gradient);
  return outputs;
}

Results split(const Program& program, const Tensors& outputs_and_gradients) {
  const auto middle = outputs_and_gradients.begin() + std::ssize(program.outputs);
  return {{outputs_and_gradients.begin(), middle}, {middle, outputs_and_gradients.end()}};
}

// The tensors of `data` that the compiled function takes as arguments.
std::vector<Tensor*> passed_tensors(const Program& program, Data& data) {
  std::vector<Tensor*> passed;
  if (program.passing == Passing::ClosedOver) return passed;
  const auto offer = [&](Tensor& tensor, const Type& type) {
    if (program.passing == Passing::Arguments || type.rows != Rows::None) passed.push_back(&tensor);
  };
  const std::vector<Step> inputs = inputs_of(program);
  for (size_t i = 0; i < inputs.size(); ++i) offer(data.inputs[i], inputs[i].type);
  const auto picks = [](const Step& step) {
    return step.op != nullptr && step.op->text.find("picked") != std::string_view::npos;
  };
  if (std::ranges::any_of(program.steps, picks)) passed.push_back(&data.picked);
  for (size_t i = 0; program.whole_step && i < data.weights.size(); ++i) {
    offer(data.weights[i], program.steps[program.outputs[i]].type);
  }
  return passed;
}

// Calls function(given..., *rest...).
template <class Function, class... Given>
Tensors spread(Function& function, std::span<Tensor* const> rest, const Given&... given) {
  if constexpr (sizeof...(Given) <= kMostArguments) {
    if (!rest.empty()) return spread(function, rest.subspan(1), given..., *rest.front());
  }
  return function(given...);
}

}  // namespace

std::vector<Data> make_data(const Program& program, DType dtype, Device device) {
  std::vector<Data> all;
  for (const Topology& topology : program.graphs) {
    const auto make = [&](const Type& type, uint64_t seed, bool sparse = false) {
      const Tensor values = draw(type, topology, seed + all.size());
      return (sparse ? dropout(values, 0.7) : values).to(dtype).to(device);
    };
    Data data{make_graph(topology, device), make_picked(topology, device), {}, {}};
    for (const Step& input : inputs_of(program)) {
      const bool shared = !all.empty() && input.type.rows == Rows::None;
      data.inputs.push_back(
          shared ? all.front().inputs[data.inputs.size()]
                 : make(input.type, input.seed, input.sparse).set_requires_grad(!input.constant));
    }
    for (const Value output : program.outputs) {
      const Type& type = program.steps[output].type;
      const size_t place = data.weights.size();
      const bool shared = !all.empty() && type.rows == Rows::None;
      data.weights.push_back(shared ? all.front().weights[place] : make(type, place));
    }
    all.push_back(data);
  }
  return all;
}

Results run_eagerly(const Program& program, const Data& data) {
  manual_seed(0);
  return split(program, with_gradients(forward(program, data), data));
}

CompiledRun run_compiled(const Program& program, const std::vector<Data>& data, int opt_level) {
  const auto body = [&](const Data& seen) {
    const Tensors outputs = forward(program, seen);
    return program.whole_step ? with_gradients(outputs, seen) : outputs;
  };
  const auto body_of_arguments = [&](const Graph& graph, const Tensors& arguments) {
    Data seen = data.front();
    seen.graph = graph;
    auto next = arguments.begin();
    for (Tensor* place : passed_tensors(program, seen)) *place = *next++;
    return body(seen);
  };

  CompileOptions options;
  options.opt_level = opt_level;
  options.fullgraph = true;
  options.sparse_features = SparseFeatures::On;
  if (program.passing == Passing::Dynamic) options.dynamic = Dynamic::On;
  auto closed = compile([&] { return body(data.front()); }, options);
  auto open =
      compile([&](const Graph& graph,
                  const auto&... tensors) { return body_of_arguments(graph, Tensors{tensors...}); },
              options);

  CompiledRun run;
  for (size_t call = 0; call <= data.size(); ++call) {
    Data given = data[call % data.size()];
    manual_seed(0);
    const Tensors results = program.passing == Passing::ClosedOver
                                ? closed()
                                : spread(open, passed_tensors(program, given), given.graph);
    run.calls.push_back(
        split(program, program.whole_step ? results : with_gradients(results, given)));
  }
  run.compilations = closed.report().compilations + open.report().compilations;
  run.pruned = closed.report().pruned;
  run.sparse_features = closed.report().sparse_features;
  const std::string plans = closed.explain() + open.explain();
  run.tiled = plans.find("a tile kernel of") != std::string::npos;
  run.sums_runs = plans.find("run_sums") != std::string::npos;
  return run;
}

}  // namespace edgefuse::fuzz
