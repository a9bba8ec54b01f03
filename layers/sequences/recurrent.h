#pragma once

#include <string>
#include <vector>

#include <edgefuse/core/module/module.h>

namespace edgefuse {

/// For a GRU or an LSTM. All but `weight_dropout` have PyTorch's meaning.
struct RecurrentOptions {
  int64_t num_layers = 1;
  bool bias = true;
  /// Sequences are [batch, steps, features] and not [steps, batch, features]. Only then can a
  /// compiled function's batch vary.
  bool batch_first = false;
  /// Between layers.
  double dropout = 0;
  bool bidirectional = false;
  /// Drop-connect: dropout on the hidden-to-hidden weights, drawn once for all the steps of a call.
  double weight_dropout = 0;
};

/// PyTorch's h and c, cut along their first dimension: a [batch, hidden] for each layer and
/// direction. Empty for zeros; a GRU has no cells.
struct RecurrentState {
  std::vector<Tensor> hidden, cell;
};

/// What Recurrent::run() gives.
struct RecurrentOutput {
  /// The last layer's hidden state at each step, with both directions joined.
  Tensor out;
  /// After the last step, from which another call can go on.
  RecurrentState state;
  /// Like `out`, of an LSTM's cell state, if that was asked for.
  Tensor cells;
};

/// What all recurrent layers share: their weights, under PyTorch's names.
class RecurrentModule : public Module {
 protected:
  /// Of one layer and direction, with the gates stacked along the rows.
  struct Weights {
    Tensor input, hidden, input_bias, hidden_bias;
  };
  /// Registers them as "weight_ih" + suffix, and so on.
  Weights add_weights(const std::string& suffix, int64_t inputs, int64_t hidden, int64_t gates,
                      bool bias);
};

/// One step of a GRU:
///
///     r = σ(W_ir x + W_hr h),    z = σ(W_iz x + W_hz h),    n = tanh(W_in x + r ⊙ W_hn h)
///     h' = (1 − z) ⊙ n + z ⊙ h
class GRUCell : public RecurrentModule {
 public:
  GRUCell(int64_t input_size, int64_t hidden_size, bool bias = true);

  /// [batch, input_size] and [batch, hidden_size], or undefined for zeros.
  Tensor operator()(const Tensor& x, const Tensor& hidden = {});

 private:
  Weights weights_;
};

/// A GRU or an LSTM. Called as a function, it starts from zeros and gives `out`.
class Recurrent : public RecurrentModule {
 public:
  Tensor forward(const Tensor& x) override { return run(x).out; }
  /// All steps from `initial`. `with_cells` asks an LSTM for RecurrentOutput::cells.
  RecurrentOutput run(const Tensor& x, const RecurrentState& initial = {}, bool with_cells = false);

 protected:
  /// With cells it is an LSTM.
  Recurrent(bool has_cells, int64_t input_size, int64_t hidden_size,
            const RecurrentOptions& options);

 private:
  struct Steps {
    std::vector<Tensor> hidden, cell;
  };
  void check(const Tensor& x, const RecurrentState& initial, bool with_cells) const;
  Steps sweep(const std::vector<Tensor>& inputs, size_t unit, const RecurrentState& initial) const;

  bool has_cells_;
  RecurrentOptions options_;
  std::vector<Weights> units_;  ///< For each layer and direction.
};

/// Layers of GRUCell's step.
class GRU : public Recurrent {
 public:
  GRU(int64_t input_size, int64_t hidden_size, const RecurrentOptions& options = {})
      : Recurrent(false, input_size, hidden_size, options) {}
};

/// Layers whose step, with i, f, g and o the quarters of W_i x + W_h h, is
///
///     c' = σ(f) ⊙ c + σ(i) ⊙ tanh(g),    h' = σ(o) ⊙ tanh(c')
class LSTM : public Recurrent {
 public:
  LSTM(int64_t input_size, int64_t hidden_size, const RecurrentOptions& options = {})
      : Recurrent(true, input_size, hidden_size, options) {}
};

}  // namespace edgefuse
