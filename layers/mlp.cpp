#include <edgefuse/core/fail.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/mlp.h>

namespace edgefuse {

MLP::MLP(const std::vector<int64_t>& channels, const MLPOptions& options) : options_(options) {
  detail::at_least(2, std::ssize(channels), "MLP: the number of widths");
  detail::probability(options.dropout, "MLP: dropout");
  const size_t layers = channels.size() - 1;
  for (size_t i = 0; i < layers; ++i)
    lins_.push_back(&child<Linear>(fmt::format("lins.{}", i), channels[i], channels[i + 1],
                                   LinearOptions{.bias = options.bias}));
  for (size_t i = 0; i < (options.plain_last ? layers - 1 : layers); ++i)
    norms_.push_back(&child(fmt::format("norms.{}", i), make_norm(options.norm, channels[i + 1])));
}

Tensor MLP::forward(const Tensor& x, const Membership& batch) {
  Tensor h = x;
  for (size_t i = 0; i < norms_.size(); ++i) {
    Module& norm = *norms_[i];
    h = (*lins_[i])(h);
    h = options_.act_first ? norm(activate(h, options_.act), batch)
                           : activate(norm(h, batch), options_.act);
    h = dropout(h, options_.dropout, training());
  }
  return options_.plain_last ? (*lins_.back())(h) : h;
}

}  // namespace edgefuse
