#include <utility>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/spectral/cheb_conv.h>

namespace edgefuse {
namespace {

struct ScaledLaplacian {
  Edges off_diagonal;
  Tensor diagonal;  ///< Undefined for zeros.

  Tensor times(const Tensor& z) const {
    const Tensor total = off_diagonal.graph.aggregate(z, off_diagonal.values);
    return diagonal.defined() ? total + diagonal * z : total;
  }
};

// The inner `where` keeps a division by zero out of the gradient.
Tensor power_or_zero(const Tensor& x, double exponent) {
  return where(eq(x, 0), 0, pow(where(eq(x, 0), 1, x), exponent));
}

ScaledLaplacian scaled_laplacian(const Edges& edges, DType dtype, const ChebConvOptions& options) {
  const Graph& graph = edges.graph;
  Tensor a = ne(graph.sources().index(), graph.targets().index()).to(dtype);
  if (edges.values.defined()) a = a * edges.values;
  const Tensor degree = segment_sum(a, graph.sources());
  if (options.normalization == Laplacian::Combinatorial) {
    const Operand scale =
        options.lambda_max ? Operand(2 / *options.lambda_max) : power_or_zero(degree.max(0), -1);
    return {{graph, -a * scale}, (degree * scale - 1).unsqueeze(1)};
  }
  const bool is_symmetric = options.normalization == Laplacian::Symmetric;
  const Tensor inverse = power_or_zero(degree, is_symmetric ? -0.5 : -1);
  a = is_symmetric ? graph.src(inverse) * a * graph.dst(inverse) : graph.src(inverse) * a;
  const double scale = 2 / options.lambda_max.value_or(2);
  return {{graph, -scale * a}, scale != 1 ? full({}, scale - 1, like(a)) : Tensor()};
}

}  // namespace

ChebConv::ChebConv(int64_t in_channels, int64_t out_channels, int64_t terms,
                   const ChebConvOptions& options)
    : Conv({.layer = "ChebConv",
            .channels = in_channels,
            .edges = EdgeInput::Weight,
            .bipartite = false}),
      options_(options) {
  detail::at_least(1, terms, "ChebConv: the number of terms");
  if (const double largest = options.lambda_max.value_or(2); !(largest > 0))
    fail("ChebConv: lambda_max must be positive, not {}", largest);
  for (int64_t k = 0; k < terms; ++k) {
    lins_.push_back(
        &child<Linear>(fmt::format("lins.{}", k), in_channels, out_channels,
                       LinearOptions{.bias = false, .weight_initializer = Initializer::Glorot}));
  }
  if (options.bias) bias_ = parameter("bias", zeros({out_channels}));
}

Tensor ChebConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  const ScaledLaplacian laplacian = scaled_laplacian({graph, weight}, x.source.dtype(), options_);
  Tensor z = x.source, previous;
  Tensor out = (*lins_[0])(z);
  for (size_t k = 1; k < lins_.size(); ++k) {
    previous = std::exchange(z, k == 1 ? laplacian.times(z) : 2 * laplacian.times(z) - previous);
    out = out + (*lins_[k])(z);
  }
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
