#include <cmath>
#include <tuple>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/node_features.h>
#include <edgefuse/layers/sequences/recurrent.h>

namespace edgefuse {
namespace {

Tensor gate(const Tensor& all, int64_t which, int64_t size) {
  return all.slice(1, which * size, (which + 1) * size);
}

// `from_x` and `from_h` are the linear maps of the input and of h.
Tensor gru_step(const Tensor& from_x, const Tensor& from_h, const Tensor& h) {
  const int64_t size = h.size(1);
  const Tensor r = sigmoid(gate(from_x, 0, size) + gate(from_h, 0, size));
  const Tensor z = sigmoid(gate(from_x, 1, size) + gate(from_h, 1, size));
  const Tensor n = tanh(gate(from_x, 2, size) + r * gate(from_h, 2, size));
  return (1 - z) * n + z * h;
}

std::pair<Tensor, Tensor> lstm_step(const Tensor& gates, const Tensor& c) {
  const auto part = [&](int64_t which) { return gate(gates, which, c.size(1)); };
  const Tensor next = sigmoid(part(1)) * c + sigmoid(part(0)) * tanh(part(2));
  return {sigmoid(part(3)) * tanh(next), next};
}

Tensor state_or_zeros(const Tensor& state, const Tensor& x, int64_t size) {
  if (!state.defined()) return zero_rows(x, size);
  if (state.dim() != 2 || !same_rows(state, x) || state.size(1) != size)
    fail("a recurrent layer expected a state of [{}, {}], got {}", x.size(0), size,
         to_string(detail::dims_of(state)));
  return state;
}

}  // namespace

RecurrentModule::Weights RecurrentModule::add_weights(const std::string& suffix, int64_t inputs,
                                                      int64_t hidden, int64_t gates, bool bias) {
  detail::at_least(1, inputs, "a recurrent layer's input_size");
  const double bound =
      1 / std::sqrt(detail::at_least(1, hidden, "a recurrent layer's hidden_size"));
  const auto add = [&](const char* name, const Shape& shape) {
    return parameter(name + suffix, uniform(shape, bound));
  };
  return {add("weight_ih", {gates * hidden, inputs}), add("weight_hh", {gates * hidden, hidden}),
          bias ? add("bias_ih", {gates * hidden}) : Tensor(),
          bias ? add("bias_hh", {gates * hidden}) : Tensor()};
}

GRUCell::GRUCell(int64_t input_size, int64_t hidden_size, bool bias)
    : weights_(add_weights("", input_size, hidden_size, 3, bias)) {}

Tensor GRUCell::operator()(const Tensor& x, const Tensor& hidden) {
  const Scope scope(*this);
  const Weights& w = weights_;
  detail::check_features("GRUCell", x, w.input.size(1));
  const Tensor h = state_or_zeros(hidden, x, w.hidden.size(1));
  return scope.output(
      gru_step(linear(x, w.input, w.input_bias), linear(h, w.hidden, w.hidden_bias), h));
}

Recurrent::Recurrent(bool has_cells, int64_t input_size, int64_t hidden_size,
                     const RecurrentOptions& options)
    : has_cells_(has_cells), options_(options) {
  detail::at_least(1, options.num_layers, "a recurrent layer's num_layers");
  detail::probability(options.dropout, "a recurrent layer's dropout");
  detail::probability(options.weight_dropout, "a recurrent layer's weight_dropout");
  const int64_t directions = options.bidirectional ? 2 : 1;
  for (int64_t unit = 0; unit < options.num_layers * directions; ++unit) {
    const std::string suffix =
        fmt::format("_l{}{}", unit / directions, unit % directions == 0 ? "" : "_reverse");
    units_.push_back(add_weights(suffix, unit < directions ? input_size : directions * hidden_size,
                                 hidden_size, has_cells ? 4 : 3, options.bias));
  }
}

void Recurrent::check(const Tensor& x, const RecurrentState& initial, bool with_cells) const {
  const char* name = has_cells_ ? "LSTM" : "GRU";
  const int64_t inputs = units_.front().input.size(1);
  if (x.dim() != 3 || x.size(2) != inputs || x.size(options_.batch_first ? 1 : 0) == 0) {
    fail("{}: expected [{}, {}] with a step or more, got {}", name,
         options_.batch_first ? "batch, steps" : "steps, batch", inputs,
         to_string(detail::dims_of(x)));
  }
  if (!has_cells_ && (with_cells || !initial.cell.empty())) fail("GRU: it has no cell state");
  for (const size_t count : {initial.hidden.size(), initial.cell.size()}) {
    if (count != 0 && count != units_.size())
      fail("{}: expected a state for each of {} layers and directions, got {}", name, units_.size(),
           count);
  }
}

Recurrent::Steps Recurrent::sweep(const std::vector<Tensor>& inputs, size_t unit,
                                  const RecurrentState& initial) const {
  const Weights& w = units_[unit];
  const auto first = [&](const std::vector<Tensor>& given) {
    return state_or_zeros(given.empty() ? Tensor() : given[unit], inputs.front(), w.hidden.size(1));
  };
  Tensor h = first(initial.hidden), c = first(initial.cell);
  const Tensor recurrent = dropout(w.hidden, options_.weight_dropout, training());
  Steps steps{inputs, inputs};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t t = options_.bidirectional && unit % 2 == 1 ? inputs.size() - 1 - i : i;
    const Tensor from_x = linear(inputs[t], w.input, w.input_bias),
                 from_h = linear(h, recurrent, w.hidden_bias);
    std::tie(h, c) =
        has_cells_ ? lstm_step(from_x + from_h, c) : std::pair{gru_step(from_x, from_h, h), c};
    steps.hidden[t] = h;
    steps.cell[t] = c;
  }
  return steps;
}

RecurrentOutput Recurrent::run(const Tensor& x, const RecurrentState& initial, bool with_cells) {
  const Scope scope(*this);
  check(x, initial, with_cells);
  const int64_t time = options_.batch_first ? 1 : 0;
  Steps steps;
  for (int64_t t = 0; t < x.size(time); ++t) steps.hidden.push_back(x.select(time, t));
  RecurrentState last;
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    std::vector<Tensor> inputs = steps.hidden;
    for (Tensor& input : inputs) input = dropout(input, options_.dropout, unit > 0 && training());
    steps = sweep(inputs, unit, initial);
    last.hidden.push_back(steps.hidden.back());
    last.cell.push_back(steps.cell.back());
    if (!options_.bidirectional) continue;
    const Steps back = sweep(inputs, ++unit, initial);
    last.hidden.push_back(back.hidden.front());
    last.cell.push_back(back.cell.front());
    for (size_t t = 0; t < inputs.size(); ++t) {
      steps.hidden[t] = cat({steps.hidden[t], back.hidden[t]}, 1);
      if (with_cells) steps.cell[t] = cat({steps.cell[t], back.cell[t]}, 1);
    }
  }
  if (!has_cells_) last.cell.clear();
  return {scope.output(stack(steps.hidden, time)), last,
          with_cells ? stack(steps.cell, time) : Tensor()};
}

}  // namespace edgefuse
