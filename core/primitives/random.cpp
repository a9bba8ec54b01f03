#include <cmath>
#include <numbers>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace detail {
namespace {

// Seeds start far apart, and low enough for the counter to be advanced as an int64.
uint64_t first_counter(uint64_t seed) { return math::random_key(seed + 1) >> 2; }

void run_random(const Call& call, const Tensor& out) {
  backend(out.device())
      .random({.dtype = out.dtype(),
               .count = out.numel(),
               .counter = call.attributes.counter,
               .counter_base = call.in.empty() ? nullptr : address_as<int64_t>(call.in[0]),
               .dropout = &call.op == &prim::kDropoutFactor,
               .p = static_cast<float>(call.attributes.probability),
               .scale = dropout_scale(call.attributes.probability),
               .out = address(out)});
}

Tensor draw(const Primitive& op, const Dims& shape, TensorOptions options, double p = 0) {
  if (!is_floating(options.dtype)) {
    fail("{}: needs a floating-point type, not {}", op.name, to_string(options.dtype));
  }
  if (is_half(options.dtype) && &op == &prim::kUniform) {  // Rounding to the nearest could give 1.
    const double steps = options.dtype == DType::Float16 ? 2048 : 256;
    return (floor(draw(op, shape, {DType::Float32, options.device}) * steps) / steps)
        .to(options.dtype);
  }
  // A tracer numbers the draws itself, from a counter that it reads at run time.
  const uint64_t counter = active_tracer() != nullptr ? 0 : random_counter()++;
  return apply(op, {},
               {.shape = shape,
                .dtype = options.dtype,
                .device = options.device,
                .probability = p,
                .counter = counter});
}

// Box and Muller's transform.
Tensor draw_normal(const Dims& shape, TensorOptions options) {
  if (is_half(options.dtype))
    return draw_normal(shape, {DType::Float32, options.device}).to(options.dtype);
  const Tensor radius = sqrt(-2 * log(1 - draw(prim::kUniform, shape, options)));
  return radius * cos(2 * std::numbers::pi * draw(prim::kUniform, shape, options));
}

// A draw has 24 bits, so three fill a float64.
Tensor draw_finely(const Dims& shape, Device device) {
  Tensor fraction = draw(prim::kUniform, shape, {DType::Float64, device});
  for (int i = 0; i < 2; ++i)
    fraction = draw(prim::kUniform, shape, {DType::Float64, device}) + fraction / math::kDraws;
  return fraction;
}

}  // namespace

const Primitive prim::kUniform{
    .name = "rand", .kind = Kind::Random, .infer = declared_type, .run = run_random};

const Primitive prim::kDropoutFactor{
    .name = "dropout", .kind = Kind::Random, .infer = declared_type, .run = run_random};

uint64_t& random_counter() {
  thread_local uint64_t counter = first_counter(0);
  return counter;
}

}  // namespace detail

void manual_seed(uint64_t seed) {
  detail::refuse_while_tracing("manual_seed", "call it before the function");
  detail::random_counter() = detail::first_counter(seed);
}

Tensor rand(const Shape& shape, TensorOptions options) {
  return detail::draw(detail::prim::kUniform, shape, options);
}

Tensor rand_like(const Tensor& tensor) {
  return detail::draw(detail::prim::kUniform, detail::dims_of(tensor), like(tensor));
}

Tensor randn(const Shape& shape, TensorOptions options) {
  return detail::draw_normal(shape, options);
}
Tensor randn_like(const Tensor& tensor) {
  return detail::draw_normal(detail::dims_of(tensor), like(tensor));
}

Tensor uniform(const Shape& shape, double bound, TensorOptions options) {
  return (rand(shape, options) * 2 - 1) * bound;
}

Tensor glorot(const Shape& shape, TensorOptions options) {
  if (shape.size() < 2) fail("glorot: needs two dimensions or more, not {}", to_string(shape));
  const auto fans = static_cast<double>(shape.back() + shape[shape.size() - 2]);
  return uniform(shape, std::sqrt(6 / fans), options);
}

Tensor randint(int64_t low, int64_t high, const Shape& shape, Device device) {
  return randint_like(zeros(shape, {DType::Int64, device}), low, high);
}

Tensor randint_like(const Tensor& tensor, int64_t low, const Operand& high) {
  constexpr const char* kEmpty = "randint: `high` must be above `low`";
  if (high.is_number && high.number <= static_cast<double>(low))
    fail("{}, but they are {} and {}", kEmpty, high.number, low);
  const Tensor span = (zeros({}, {DType::Float64, tensor.device()}) + high) - low;
  if (!high.is_number) {
    const Tensor each = (zeros_like(tensor).to(DType::Float64) + span).flatten();
    require(each > 0, each, kEmpty);
  }
  const Tensor scaled = detail::draw_finely(detail::dims_of(tensor), tensor.device()) * span;
  return (minimum(scaled, span - 1).to(DType::Int64) + low).to(tensor.dtype());
}

Tensor randperm(const Size& count, Device device) {
  return argsort(detail::draw_finely({count}, device));
}

Tensor dropout(const Tensor& x, double p, bool training) {
  if (std::isnan(p) || p < 0 || p > 1) {
    fail("dropout: the probability {} is outside the valid range [0, 1]", p);
  }
  if (!training || p == 0) return x;
  return x * detail::draw(detail::prim::kDropoutFactor, detail::dims_of(x), like(x), p);
}

}  // namespace edgefuse
