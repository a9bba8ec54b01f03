#include <cmath>
#include <numbers>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/core/ops.h>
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
  const Tensor radius = sqrt(-2 * log(1 - draw(prim::kUniform, shape, options)));
  return radius * cos(2 * std::numbers::pi * draw(prim::kUniform, shape, options));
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

Tensor randperm(int64_t count, Device device) {
  detail::refuse_while_tracing("randperm", "call it outside, and pass its result in");
  const Tensor order = arange(count).clone();
  auto* numbers = order.data_to_fill<int64_t>();
  const uint64_t key = math::random_key(detail::random_counter()++);
  for (int64_t last = count - 1; last > 0; --last)
    std::swap(numbers[last], numbers[math::random_key(key + last) % (last + 1)]);
  return order.to(device);
}

Tensor dropout(const Tensor& x, double p, bool training) {
  if (std::isnan(p) || p < 0 || p > 1) {
    fail("dropout: the probability {} is outside the valid range [0, 1]", p);
  }
  if (!training || p == 0) return x;
  return x * detail::draw(detail::prim::kDropoutFactor, detail::dims_of(x), like(x), p);
}

}  // namespace edgefuse
