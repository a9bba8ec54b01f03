#include <algorithm>
#include <cstring>
#include <ostream>

#include <fmt/ranges.h>

#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/print.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

constexpr int64_t kMostPrinted = 1000, kPrintedAtAnEnd = 3;

std::vector<std::string> cells_of(const Tensor& x) {
  std::vector<std::string> cells;
  if (is_floating(x.dtype())) {
    for (const double value : x.to_vector<double>()) cells.push_back(fmt::format("{:.5g}", value));
    return cells;
  }
  for (const int64_t value : x.to_vector<int64_t>())
    cells.push_back(x.dtype() == DType::Bool ? fmt::to_string(value != 0) : fmt::to_string(value));
  return cells;
}

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.defined()) return "tensor(undefined)";
  const std::string type =
      fmt::format("{}{}{}", to_string(detail::type_of(x)), x.device().is_cuda() ? ", cuda" : "",
                  x.requires_grad() ? ", requires_grad" : "");
  if (detail::active_recorder() != nullptr) return fmt::format("tensor(traced, {})", type);
  if (x.numel() == 0) return fmt::format("tensor([], {})", type);
  Tensor shown = x.detach();
  for (int64_t dim = 0; x.numel() > kMostPrinted && dim < x.dim(); ++dim) {
    if (x.size(dim) > 2 * kPrintedAtAnEnd)
      shown = cat({shown.slice(dim, 0, kPrintedAtAnEnd), shown.slice(dim, -kPrintedAtAnEnd)}, dim);
  }
  std::vector<std::string> cells = cells_of(shown);
  const size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  for (std::string& cell : cells) cell.insert(0, width - cell.size(), ' ');
  // From the last dimension outwards, each list of cells becomes one cell.
  for (int64_t dim = x.dim() - 1; dim >= 0; --dim) {
    const std::string gap = dim == x.dim() - 1
                                ? ", "
                                : ',' + std::string(x.dim() - 1 - dim, '\n') +
                                      std::string(std::strlen("tensor([") + dim, ' ');
    std::vector<std::string> lists;
    for (auto first = cells.begin(); first != cells.end(); first += shown.size(dim)) {
      std::vector<std::string> list(first, first + shown.size(dim));
      if (shown.size(dim) < x.size(dim)) list.insert(list.begin() + kPrintedAtAnEnd, "...");
      lists.push_back(fmt::format("[{}]", fmt::join(list, gap)));
    }
    cells = std::move(lists);
  }
  return fmt::format("tensor({}, {})", cells.front(), type);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace edgefuse
