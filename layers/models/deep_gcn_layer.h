#pragma once

#include <memory>
#include <optional>

#include <edgefuse/core/module/module.h>
#include <edgefuse/layers/functional.h>

namespace edgefuse {

/// Where a DeepGCNLayer's skip connection goes.
enum class Block : uint8_t {
  ResPlus,  ///< x + conv(dropout(act(norm(x))))
  Res,      ///< dropout(x + h), where h = act(norm(conv(x)))
  Dense,    ///< dropout(x ‖ h)
  Plain,    ///< dropout(h)
};

struct DeepGCNLayerOptions {
  std::optional<Activation> act = Activation::ReLU;
  Block block = Block::ResPlus;
  double dropout = 0;
};

/// The block of DeepGCNs and DeeperGCN (Li et al., 2019 and 2020). `norm` may be null.
class DeepGCNLayer : public GraphModule {
 public:
  DeepGCNLayer(std::unique_ptr<Module> conv, std::unique_ptr<Module> norm,
               const DeepGCNLayerOptions& options = {});

  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr, const Membership& batch) override;
  using GraphModule::forward;

 private:
  DeepGCNLayerOptions options_;
  Module& conv_;
  Module* norm_;
};

}  // namespace edgefuse
