#include <edgefuse/compile/run/padding.h>
#include <edgefuse/core/backend.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {

const Primitive kPadRows{
    .name = "pad_rows", .kind = Kind::Library, .run = [](const Call& call, const Tensor& out) {
      backend(out.device())
          .pad_rows({.dtype = out.dtype(),
                     .capacity = out.size(0),
                     .width = row_width(out.shape()),
                     .value = call.attributes.size,
                     .count = address_as<int64_t>(call.in[0]),
                     .out = address(out)});
    }};

}  // namespace edgefuse::detail
