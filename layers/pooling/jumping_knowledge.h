#pragma once

#include <vector>

#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/sequences/recurrent.h>

namespace edgefuse {

/// How the outputs x_1, …, x_T of T layers become one.
enum class Jump : uint8_t {
  Cat,   ///< x_1 ‖ … ‖ x_T
  Max,   ///< max(x_1, …, x_T)
  LSTM,  ///< Σ_t α_t x_t, where α is the softmax of scores from a bidirectional LSTM.
  Last,  ///< x_T
};

/// In lower case, as the command line spells them.
std::string to_string(Jump mode);

/// Joins the outputs of a model's layers, as in Xu et al. (2018).
class JumpingKnowledge : public Module {
 public:
  /// Only the LSTM needs the two sizes.
  explicit JumpingKnowledge(Jump mode, int64_t channels = 0, int64_t num_layers = 0);

  /// Each is [nodes, channels]. Only Cat takes different widths.
  Tensor operator()(const std::vector<Tensor>& layers);

 private:
  Jump mode_;
  LSTM* lstm_ = nullptr;
  Linear* att_ = nullptr;
};

}  // namespace edgefuse
