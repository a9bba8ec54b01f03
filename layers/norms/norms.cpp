#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/node_features.h>
#include <edgefuse/layers/norms/norms.h>
#include <edgefuse/layers/norms/row_mean.h>

namespace edgefuse {
namespace {

// Where the count varies between calls, only the compiled program can check it.
void refuse_one_row(const Tensor& x) {
  constexpr const char* kMessage = "BatchNorm: a batch needs 2 rows or more, not 1";
  const Operand rows = num_rows(x);
  if (rows.is_number && rows.number == 1) fail("{}", kMessage);
  if (rows.is_number) return;
  const Tensor count = rows.tensor.unsqueeze(0);
  require(ne(count, 1), count, kMessage);
}

}  // namespace

BatchNorm::BatchNorm(int64_t channels, const BatchNormOptions& options)
    : channels_(detail::at_least(1, channels, "BatchNorm: channels")), options_(options) {
  detail::probability(options.momentum.value_or(0), "BatchNorm: momentum");
  const std::string prefix = options.wrapped ? "module." : "";
  if (options.affine) {
    weight_ = parameter(prefix + "weight", ones({channels}));
    bias_ = parameter(prefix + "bias", zeros({channels}));
  }
  if (!options.track_running_stats) return;
  running_mean_ = buffer(prefix + "running_mean", zeros({channels}));
  running_var_ = buffer(prefix + "running_var", ones({channels}));
  batches_ = buffer(prefix + "num_batches_tracked", zeros({}, {.dtype = DType::Int64}));
}

void BatchNorm::track(const Tensor& mean, const Tensor& variance, const Operand& count) const {
  if (count.is_number && count.number == 0) return;
  const NoGrad no_grad;
  const Tensor rows = zeros({}, like(mean)) + count;
  // A compiled program may write before it raises an error, and its rows may turn out to be none.
  const auto update = [&](const Tensor& buffer, const Tensor& value) {
    buffer.assign(count.is_number ? value : where(rows > 1, value, buffer));
  };
  update(batches_, batches_ + 1);
  const Operand share =
      options_.momentum ? Operand(*options_.momentum) : 1 / batches_.to(mean.dtype());
  const Tensor unbiased = variance * (rows / maximum(rows - 1, 1));
  update(running_mean_, running_mean_ + share * (mean - running_mean_));
  update(running_var_, running_var_ + share * (unbiased - running_var_));
}

Tensor BatchNorm::forward(const Tensor& x) {
  if (is_half(x.dtype())) return forward(x.to(DType::Float32)).to(x.dtype());
  detail::check_features("BatchNorm", x, channels_);
  const bool measures = training() || !options_.track_running_stats;
  if (measures) refuse_one_row(x);
  const Tensor mean = measures ? detail::mean_or_zero(x) : running_mean_;
  const Tensor centred = x - mean;
  const Tensor variance = measures ? detail::mean_or_zero(centred * centred) : running_var_;
  if (measures && options_.track_running_stats) track(mean, variance, num_rows(x));
  const Tensor scale = 1 / sqrt(variance + options_.eps);
  return options_.affine ? centred * (scale * weight_) + bias_ : centred * scale;
}

LayerNorm::LayerNorm(int64_t channels, const LayerNormOptions& options)
    : channels_(detail::at_least(1, channels, "LayerNorm: channels")), options_(options) {
  if (!options.affine) return;
  weight_ = parameter("weight", ones({channels}));
  bias_ = parameter("bias", zeros({channels}));
}

Tensor LayerNorm::forward(const Tensor& x, const Membership& batch) {
  if (is_half(x.dtype())) return forward(x.to(DType::Float32), batch).to(x.dtype());
  const bool by_graph = options_.mode == LayerNormMode::Graph;
  if (by_graph || x.dim() == 0 || x.size(-1) != channels_)
    detail::check_features("LayerNorm", x, channels_);
  const auto mean_of = [&](const Tensor& values) {
    Tensor of_rows = values.mean(-1).unsqueeze(-1);
    return by_graph ? batch.spread(batch.mean(of_rows)) : of_rows;
  };
  const Tensor centred = x - mean_of(x);
  const Tensor variance = mean_of(centred * centred);
  // For a lone graph, PyG adds ε outside the root.
  const Tensor deviation = by_graph && !batch.defined()
                               ? detail::root_or_zero(variance) + options_.eps
                               : sqrt(variance + options_.eps);
  const Tensor out = centred * (1 / deviation);
  return options_.affine ? out * weight_ + bias_ : out;
}

GraphNorm::GraphNorm(int64_t channels, double eps)
    : eps_(eps),
      weight_(parameter("weight", ones({detail::at_least(1, channels, "GraphNorm: channels")}))),
      bias_(parameter("bias", zeros({channels}))),
      mean_scale_(parameter("mean_scale", ones({channels}))) {}

Tensor GraphNorm::forward(const Tensor& x, const Membership& batch) {
  if (is_half(x.dtype())) return forward(x.to(DType::Float32), batch).to(x.dtype());
  detail::check_features("GraphNorm", x, weight_.numel());
  const Tensor c = x - mean_scale_ * batch.spread(batch.mean(x));
  return c * batch.spread(1 / sqrt(batch.mean(c * c) + eps_)) * weight_ + bias_;
}

InstanceNorm::InstanceNorm(int64_t channels, const InstanceNormOptions& options)
    : channels_(detail::at_least(1, channels, "InstanceNorm: channels")), options_(options) {
  detail::probability(options.momentum, "InstanceNorm: momentum");
  if (options.affine) {
    weight_ = parameter("weight", ones({channels}));
    bias_ = parameter("bias", zeros({channels}));
  }
  if (!options.track_running_stats) return;
  running_mean_ = buffer("running_mean", zeros({channels}));
  running_var_ = buffer("running_var", ones({channels}));
  buffer("num_batches_tracked",
         zeros({}, {.dtype = DType::Int64}));  // PyG saves it, and never counts.
}

Tensor InstanceNorm::forward(const Tensor& x, const Membership& batch) {
  if (is_half(x.dtype())) return forward(x.to(DType::Float32), batch).to(x.dtype());
  detail::check_features("InstanceNorm", x, channels_);
  const auto scaled = [&](const Tensor& out) {
    return options_.affine ? out * weight_ + bias_ : out;
  };
  if (options_.track_running_stats && !training())
    return scaled((x - running_mean_) * rsqrt(running_var_ + options_.eps));
  const Tensor centre = batch.mean(x), c = x - batch.spread(centre), variance = batch.mean(c * c);
  if (options_.track_running_stats) {
    const NoGrad no_grad;
    const Tensor nodes = batch.sum(ones_like(x.slice(1, 0, 1)));
    const auto track = [&](const Tensor& running, const Tensor& of_graphs) {
      running.assign(running + options_.momentum * (detail::mean_or_zero(of_graphs) - running));
    };
    track(running_mean_, centre);
    track(running_var_, variance * nodes / maximum(nodes - 1, 1));
  }
  return scaled(c * batch.spread(rsqrt(variance + options_.eps)));
}

Tensor PairNorm::forward(const Tensor& x, const Membership& batch) {
  if (is_half(x.dtype())) return forward(x.to(DType::Float32), batch).to(x.dtype());
  detail::check_features("PairNorm", x, 0);
  const Tensor c = x - batch.spread(batch.mean(x));
  if (options_.scale_individually) return options_.scale * c / (options_.eps + norm(c, 1, true));
  return options_.scale * c * batch.spread(rsqrt(options_.eps + batch.mean((c * c).sum(1, true))));
}

std::string to_string(Norm norm) {
  constexpr const char* kNames[] = {"none", "batch", "layer", "graph", "instance", "pair"};
  return kNames[static_cast<size_t>(norm)];
}

std::unique_ptr<Module> make_norm(Norm norm, int64_t channels) {
  if (norm == Norm::Batch) return std::make_unique<BatchNorm>(channels);
  if (norm == Norm::Layer) return std::make_unique<LayerNorm>(channels);
  if (norm == Norm::Graph) return std::make_unique<GraphNorm>(channels);
  if (norm == Norm::Instance) return std::make_unique<InstanceNorm>(channels);
  // PyG's stacks pass the width as each norm's first argument, which here is the scale.
  if (norm == Norm::Pair)
    return std::make_unique<PairNorm>(PairNormOptions{.scale = static_cast<double>(channels)});
  return std::make_unique<Sequential>();
}

}  // namespace edgefuse
