#include <edgefuse/compile/program/program.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/primitives/invocation.h>

namespace edgefuse::detail {
namespace {

PadArgs pad_args(const Invocation& job) {
  const Tensor& padded = job.results[0];
  return {.capacity = padded.size(0),
          .row_bytes = dims_of(padded).width() * size_of(padded.dtype()),
          .count = job.input<int64_t>(0),
          .out = address(padded)};
}

}  // namespace

const Primitive kZeroPadding{.name = "zero_padding",
                             .kind = Kind::Library,
                             .run_jobs = run_together<pad_args, &Backend::zero_padding>};

bool writes_a_buffer_of(const Step& writer, const Step& other) {
  return std::ranges::find_first_of(writer.writes, other.buffers) != writer.writes.end();
}

bool Program::has_results_over(int domain) const {
  return std::ranges::any_of(results, [&](const TensorType& type) {
    return std::ranges::count(type.shape.rows().domains(), domain, &Domain::number) > 0;
  });
}

Program widened(Program program) {
  parallel_for(std::ssize(program.steps), [&](int64_t number) {
    Step& step = program.steps[number];
    if (step.wide_source) step.kernel = program.target.build(*step.wide_source);
  });
  return program;
}

}  // namespace edgefuse::detail
