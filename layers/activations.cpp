#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/checks.h>

namespace edgefuse {

ReLU::ReLU() : FunctionModule([](const Tensor& x) { return relu(x); }) {}
LeakyReLU::LeakyReLU(double negative_slope)
    : FunctionModule([=](const Tensor& x) { return leaky_relu(x, negative_slope); }) {}
ELU::ELU(double alpha) : FunctionModule([=](const Tensor& x) { return elu(x, alpha); }) {}
ReLU6::ReLU6() : FunctionModule([](const Tensor& x) { return relu6(x); }) {}
Hardtanh::Hardtanh(double min_val, double max_val)
    : FunctionModule([=](const Tensor& x) { return hardtanh(x, min_val, max_val); }) {}
Threshold::Threshold(double limit, double value)
    : FunctionModule([=](const Tensor& x) { return threshold(x, limit, value); }) {}
RReLU::RReLU(double lower, double upper)
    : FunctionModule([=, this](const Tensor& x) { return rrelu(x, lower, upper, training()); }) {}
Hardsigmoid::Hardsigmoid() : FunctionModule([](const Tensor& x) { return hardsigmoid(x); }) {}
Hardshrink::Hardshrink(double lambda)
    : FunctionModule([=](const Tensor& x) { return hardshrink(x, lambda); }) {}
Softshrink::Softshrink(double lambda)
    : FunctionModule([=](const Tensor& x) { return softshrink(x, lambda); }) {}
Softplus::Softplus(double beta, double limit)
    : FunctionModule([=](const Tensor& x) { return softplus(x, beta, limit); }) {}
GELU::GELU(bool approximate)
    : FunctionModule([=](const Tensor& x) { return gelu(x, approximate); }) {}
SiLU::SiLU() : FunctionModule([](const Tensor& x) { return silu(x); }) {}
Softmax::Softmax(int64_t dim) : FunctionModule([=](const Tensor& x) { return softmax(x, dim); }) {}
LogSoftmax::LogSoftmax(int64_t dim)
    : FunctionModule([=](const Tensor& x) { return log_softmax(x, dim); }) {}
Softmin::Softmin(int64_t dim) : FunctionModule([=](const Tensor& x) { return softmin(x, dim); }) {}
Softmax2d::Softmax2d() : FunctionModule([](const Tensor& x) { return softmax2d(x); }) {}
Activate::Activate(Activation activation)
    : FunctionModule([=](const Tensor& x) { return activate(x, activation); }) {}

Dropout::Dropout(double p)
    : FunctionModule([=, this](const Tensor& x) { return dropout(x, p, training()); }) {
  detail::probability(p, "Dropout: p");
}

PReLU::PReLU(int64_t num_parameters, double init)
    : weight_(parameter(
          "weight", full({detail::at_least(1, num_parameters, "PReLU: num_parameters")}, init))) {}

}  // namespace edgefuse
