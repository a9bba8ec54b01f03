#include <algorithm>

#include <edgefuse/compile/serve/check_request.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

void check_shape(const ArrayView& view, std::string_view name, int64_t rows, int64_t columns,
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

// Integers that the host copies anyway may be converted on the way.
void check_layout(const ArrayView& view, std::string_view name, DType dtype, bool may_convert) {
  if (view.rows == 0 ||
      (may_convert && is_integer(view.dtype) && is_integer(dtype) && !view.device.is_cuda()))
    return;
  if (view.dtype != dtype)
    fail("{} is {}, but must be {}", name, to_string(view.dtype), to_string(dtype));
  if (!is_contiguous(view))
    fail("{} has the strides {} and {}, but must be contiguous", name, view.row_stride,
         view.column_stride);
}

void check_results(const ServedModel& served, const CallersArrays& arrays) {
  for (int slot = served.first_result; slot < served.callers_slots(); ++slot) {
    if (bytes_of(arrays[slot]) == 0) continue;
    if (!arrays[slot].writable) fail("{}'s memory is read-only", served.ports[slot].name);
    for (int other = 0; other < slot; ++other) {
      if (share_memory(arrays[other], arrays[slot]))
        fail("{}'s memory overlaps {}", served.ports[slot].name, served.ports[other].name);
    }
  }
}

void check_names(std::span<const Port> ports, std::span<const NamedArray> given, const char* kind) {
  for (const auto& [name, array] : given) {
    if (std::ranges::count(given, name, &NamedArray::name) > 1)
      fail("the {} {} is given twice", kind, in_quotes(name));
    if (std::ranges::count(ports, name, &Port::name) > 0) continue;
    std::vector<std::string> known;
    for (const Port& port : ports) {
      if (port.row < 1) known.push_back(in_quotes(port.name));
    }
    fail("the model has no {} {}, but only {}", kind, in_quotes(name), comma_separated(known));
  }
}

ArrayView input_for(const Port& port, std::span<const NamedArray> inputs) {
  const auto found = std::ranges::find(inputs, port.name, &NamedArray::name);
  if (found == inputs.end()) fail("the model needs the input {}", in_quotes(port.name));
  const ArrayView& view = found->array;
  if (std::min(view.rows, view.columns) < 0 || std::max(view.rows, view.columns) >= INT32_MAX)
    fail("{} is [{}, {}]; each count must be in [0, {})", port.name, view.rows, view.columns,
         INT32_MAX);
  if (port.row < 0 || view.rows == 0) return view;
  if (view.rows != 2)
    fail("{} is [{}, {}], but must have 2 rows", port.name, view.rows, view.columns);
  if (view.data == nullptr && view.columns > 0) fail("{} is a null pointer", port.name);
  return view.row(port.row);
}

}  // namespace

void take_named_arrays(const ServedModel& served, std::span<const NamedArray> inputs,
                       std::span<const NamedArray> results, CallersArrays& arrays, Counts& counts) {
  if (!served.graphs.empty())
    fail("this predictor takes a Request: for named arrays, build it from an ExportedModel alone");
  const std::span ports(served.ports);
  check_names(ports.first(served.first_result), inputs, "input");
  check_names(ports.subspan(served.first_result), results, "result");
  counts.assign(served.program.domains.size(), 0);
  // Where several inputs have the same rows, the first says how many.
  for (int slot = served.first_result - 1; slot >= 0; --slot) {
    arrays[slot] = input_for(ports[slot], inputs);
    if (const Dims& shape = ports[slot].shape; !shape.empty() && shape.front().domain() != nullptr)
      counts[shape.front().domain()->number] = arrays[slot].rows;
  }
  for (int slot = 0; slot < served.callers_slots(); ++slot) {
    const Port& port = ports[slot];
    const bool is_a_result = slot >= served.first_result;
    if (is_a_result) {
      const auto found = std::ranges::find(results, port.name, &NamedArray::name);
      arrays[slot] = found == results.end() ? ArrayView() : found->array;
      if (found == results.end()) continue;
      if (port.is_counted)
        fail("only the model knows the size of {}: leave it out, and read it with result()",
             port.name);
    }
    const auto [rows, columns] = as_a_matrix(port.shape, counts);
    check_shape(arrays[slot], port.name, rows, columns, served.program.device);
    check_layout(arrays[slot], port.name, served.slots[slot].type.dtype, !is_a_result);
  }
  check_results(served, arrays);
}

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
  for (int slot = 0; slot <= kResultSlot; ++slot) {
    const ArrayView& view = arrays[slot];
    const std::string& name = served.ports[slot].name;
    const TensorType& type = served.slots[slot].type;
    const int64_t columns = type.shape.width();
    if (columns == 0 && view.rows != 0)
      fail("{} is given, but PredictorOptions did not announce it", name);
    const bool is_of_nodes = slot == kFeaturesSlot || slot == kResultSlot;
    check_shape(view, name, is_of_nodes ? nodes : columns > 0 ? edges : 0, columns, device);
    check_layout(view, name, type.dtype, /*may_convert=*/false);
  }
  check_results(served, arrays);
}

}  // namespace edgefuse::detail
