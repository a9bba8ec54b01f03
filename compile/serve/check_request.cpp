#include <edgefuse/compile/serve/check_request.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

void check_shape(const ArrayView& view, const char* name, int64_t rows, int64_t columns,
                 Device device) {
  if (view.rows == 0 && rows == 0) return;
  if (view.rows != rows || view.columns != columns) {
    fail("{} is [{}, {}], but must be [{}, {}]", name, view.rows, view.columns, rows, columns);
  }
  if (view.data == nullptr) fail("{} is a null pointer", name);
  if (view.device.is_cuda() && !device.is_cuda())
    fail("{} is on the GPU, but the model is on the CPU", name);
}

bool share_memory(const ArrayView& a, const ArrayView& b) {
  const auto first = reinterpret_cast<intptr_t>(a.data);
  const auto second = reinterpret_cast<intptr_t>(b.data);
  return bytes_of(a) > 0 && first < second + bytes_of(b) && second < first + bytes_of(a);
}

}  // namespace

void check_request(const ServedModel& served, const Request& request, const CallersArrays& arrays) {
  const Device device = served.program.device;
  const int64_t nodes = request.x.rows;
  const int64_t edges = request.sources.rows;
  if (nodes < 0 || edges < 0 || nodes >= INT32_MAX || edges >= INT32_MAX) {
    fail("a request has {} nodes and {} edges; each count must be in [0, {})", nodes, edges,
         INT32_MAX);
  }
  if (nodes == 0 && edges > 0) fail("a request has {} edges, but no nodes", edges);
  for (const auto& [name, view] :
       {std::pair{"sources", &request.sources}, {"targets", &request.targets}}) {
    check_shape(*view, name, edges, 1, device);
    if (edges > 0 && !is_integer(view->dtype))
      fail("{} is {}, but must be int32 or int64", name, to_string(view->dtype));
    if (view->device.is_cuda() && view->row_stride < 0)
      fail("{} is on the GPU, so its stride cannot be negative", name);
  }
  constexpr std::array<const char*, kCallersSlots> kNames{"x", "edge_weight", "edge_attr",
                                                          "the result"};
  const ArrayView& out = *arrays[kResultSlot];
  for (int slot = 0; slot < kCallersSlots; ++slot) {
    const ArrayView& view = *arrays[slot];
    const TensorType& type = served.slots[slot].type;
    const int64_t columns = type.shape.width();
    if (columns == 0 && view.rows != 0)
      fail("{} is given, but PredictorOptions did not announce it", kNames[slot]);
    const int64_t rows = slot == kFeaturesSlot || slot == kResultSlot ? nodes
                         : columns > 0                                ? edges
                                                                      : 0;
    check_shape(view, kNames[slot], rows, columns, device);
    if (rows == 0) continue;
    if (view.dtype != type.dtype)
      fail("{} is {}, but must be {}", kNames[slot], to_string(view.dtype), to_string(type.dtype));
    if ((rows > 1 && view.row_stride != columns) || (columns > 1 && view.column_stride != 1)) {
      fail("{} has the strides {} and {}, but must be contiguous", kNames[slot], view.row_stride,
           view.column_stride);
    }
  }
  if (nodes > 0 && !out.writable) fail("the result's memory is read-only");
  for (int slot = 0; slot < kResultSlot; ++slot) {
    if (share_memory(*arrays[slot], out)) fail("the result's memory overlaps {}", kNames[slot]);
  }
}

}  // namespace edgefuse::detail
