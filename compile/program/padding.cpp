#include <bit>

#include <edgefuse/compile/program/padding.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {

// Padding costs little on a small graph and a capture much, so buckets begin far apart and draw
// closer: at powers of 4, then of 2, then in four steps between each two powers of 2.
int64_t capacity_for(int64_t count) {
  for (int64_t capacity = 256; capacity <= 131072; capacity *= capacity < 16384 ? 4 : 2) {
    if (count <= capacity) return capacity;
  }
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count))) / 4;
  return ceil_div(count, step) * step;
}

const Primitive kPadRows{
    .name = "pad_rows", .kind = Kind::Library, .run = [](const Call& call, const Tensor& out) {
      backend(out.device())
          .pad_rows({.dtype = out.dtype(),
                     .capacity = out.size(0),
                     .width = row_width(out.shape()),
                     .value = call.attributes.segments,
                     .count = address_as<int64_t>(call.in[0]),
                     .out = address(out)});
    }};

}  // namespace edgefuse::detail
