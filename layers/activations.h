#pragma once

#include <functional>
#include <utility>

#include <edgefuse/core/module/module.h>
#include <edgefuse/layers/functional.h>

namespace edgefuse {

/// A function of one tensor, as a module. Each of those below is the function of its name, in
/// functional.h or core/ops.h, and takes its settings. RReLU follows the module's training().
class FunctionModule : public Module {
 public:
  explicit FunctionModule(std::function<Tensor(const Tensor&)> function)
      : function_(std::move(function)) {}
  Tensor forward(const Tensor& x) override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

struct ReLU : FunctionModule {
  ReLU();
};
struct LeakyReLU : FunctionModule {
  explicit LeakyReLU(double negative_slope = 0.01);
};
struct ELU : FunctionModule {
  explicit ELU(double alpha = 1);
};
struct ReLU6 : FunctionModule {
  ReLU6();
};
struct Hardtanh : FunctionModule {
  explicit Hardtanh(double min_val = -1, double max_val = 1);
};
struct Threshold : FunctionModule {
  Threshold(double limit, double value);
};
struct RReLU : FunctionModule {
  explicit RReLU(double lower = 1.0 / 8, double upper = 1.0 / 3);
};
struct Hardsigmoid : FunctionModule {
  Hardsigmoid();
};
struct Hardshrink : FunctionModule {
  explicit Hardshrink(double lambda = 0.5);
};
struct Softshrink : FunctionModule {
  explicit Softshrink(double lambda = 0.5);
};
struct Softplus : FunctionModule {
  explicit Softplus(double beta = 1, double limit = 20);
};
struct GELU : FunctionModule {
  explicit GELU(bool approximate = false);
};
struct SiLU : FunctionModule {
  SiLU();
};
struct Softmax : FunctionModule {
  explicit Softmax(int64_t dim);
};
struct LogSoftmax : FunctionModule {
  explicit LogSoftmax(int64_t dim);
};
struct Softmin : FunctionModule {
  explicit Softmin(int64_t dim);
};
struct Softmax2d : FunctionModule {
  Softmax2d();
};
struct Activate : FunctionModule {
  explicit Activate(Activation activation);
};

/// In training mode, zeroes each element with probability `p` and scales the rest by 1 / (1 − p).
struct Dropout : FunctionModule {
  explicit Dropout(double p = 0.5);
};

/// prelu(), with learned slopes that begin at `init`.
class PReLU : public Module {
 public:
  explicit PReLU(int64_t num_parameters = 1, double init = 0.25);
  Tensor forward(const Tensor& x) override { return prelu(x, weight_); }

 private:
  Tensor weight_;
};

}  // namespace edgefuse
