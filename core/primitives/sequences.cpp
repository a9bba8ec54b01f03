// Primitives in which an element's result depends on a whole line: scan, sort, search and
// selection.

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/invocation.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

Lines lines_of(const Invocation& job) {
  const Shape& shape = job.call.in[0].shape();
  const int64_t dim = job.call.attributes.dim;
  if (shape[dim] >= INT32_MAX)
    fail("{}: a line has {} elements; the limit is {}", job.call.op.name, shape[dim],
         INT32_MAX - 1);
  return {extent(shape, 0, dim), dim == 0 ? job.count(1, shape[0]) : Count{shape[dim]},
          extent(shape, dim + 1, std::ssize(shape))};
}

void run_scan(const Invocation& job, const Tensor& x, Backend& device) {
  device.scan({x.dtype(), lines_of(job), job.call.attributes.reverses, address(x),
               address(job.results[0])});
}

void run_sort(const Invocation& job, const Tensor& x, Backend& device) {
  device.sort(
      {x.dtype(), lines_of(job), job.call.attributes.reverses, address(x), job.result<int32_t>(0)});
}

void run_search(const Invocation& job, const Tensor& keys, Backend& device) {
  const Tensor wanted = packed(job.call.in[1]);
  device.search({keys.dtype(), job.count(2, keys.numel()), wanted.numel(),
                 job.call.attributes.right, address(keys), address(wanted),
                 job.result<int64_t>(0)});
}

void run_nonzero(const Invocation& job, const Tensor& sums, Backend& device) {
  device.nonzero({job.count(1, sums.numel()), address_as<int32_t>(sums), job.result<int32_t>(0),
                  job.result<int64_t>(1)});
}

template <auto kRun>
void run_in_turn(std::span<const Invocation> jobs) {
  for (const Invocation& job : jobs) {
    if (job.results.back().numel() > 0)
      kRun(job, packed(job.call.in[0]), backend(job.call.in[0].device()));
  }
}

TensorType shaped_like(const Tensor& x, DType dtype) { return {dims_of(x), dtype, x.device()}; }

}  // namespace

const Primitive prim::kScan{
    .name = "cumsum",
    .kind = Kind::Library,
    .infer = [](const Call& call) { return type_of(call.in[0]); },
    .run_jobs = run_in_turn<run_scan>,
    .takes_counts = true,
    .gradient =
        [](const Backward& b, size_t) {
          return apply(b.op, {b.grad},
                       {.dim = b.attributes.dim, .reverses = !b.attributes.reverses});
        }};

const Primitive prim::kSort{
    .name = "argsort",
    .kind = Kind::Library,
    .infer = [](const Call& call) { return shaped_like(call.in[0], DType::Int32); },
    .run_jobs = run_in_turn<run_sort>,
    .takes_counts = true};

const Primitive prim::kSearch{
    .name = "searchsorted",
    .kind = Kind::Library,
    .infer = [](const Call& call) { return shaped_like(call.in[1], DType::Int64); },
    .run_jobs = run_in_turn<run_search>,
    .takes_counts = true};

const Primitive prim::kNonzero{
    .name = "nonzero",
    .kind = Kind::Library,
    .infer =
        [](const Call& call) {
          return TensorType{{call.attributes.length}, DType::Int32, call.in[0].device()};
        },
    .run_jobs = run_in_turn<run_nonzero>,
    .counts_its_rows = true,
    .takes_counts = true};

Tensor marked_rows(const Tensor& mask) {
  if (rows_of(mask) == 0) return filled({0}, 0, {DType::Int32, mask.device()});
  const auto select = [&] {
    const Tensor sums = apply(prim::kScan, {mask.to(DType::Int32)});
    return apply_all(prim::kNonzero, {sums}, {.length = rows_of(mask)})[0];
  };
  Tracer* tracer = active_tracer();
  return tracer != nullptr ? tracer->selection(mask, select) : select();
}

}  // namespace edgefuse::detail
