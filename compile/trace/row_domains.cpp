#include <algorithm>

#include <edgefuse/compile/trace/row_domains.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

// A schedule for a tiny first graph would suit no later one.
constexpr int64_t kLeastExpectedRows = 2048;

std::string placed(const std::string& reason, const std::string& module) {
  const bool is_a_number = module.find_first_not_of("0123456789.") == std::string::npos;
  return fmt::format("{} ({})", reason,
                     module.empty()
                         ? "at the top level"
                         : "in " + std::string(is_a_number ? "the child " : "") + module);
}

bool mentions(const Size& size, const Domain& domain) {
  return std::ranges::count(size.domains(), domain.number, &Domain::number) > 0;
}

}  // namespace

void RowDomains::set_scale(int64_t most_rows) {
  most_rows_ = std::max<int64_t>(most_rows, 1);
  scale_ = ceil_div(kLeastExpectedRows, most_rows_);
}

Size RowDomains::add(Domain domain, RowDomain facts) {
  domain.number = static_cast<int>(builder_.flow.domains.size());
  domain.expected = std::max<int64_t>(domain.expected, 2);
  facts.size = resolved(Size(domain));
  return builder_.flow.domains.emplace_back(std::move(facts)).size;
}

Size RowDomains::resolved(const Size& size) const {
  return size.substituted([&](const Domain& domain) {
    const auto rule = restrictions_.of_domain.find(domain.number);
    return rule == restrictions_.of_domain.end() ? Size(domain) : resolved(rule->second.size);
  });
}

TracedSize RowDomains::given(int64_t now, Device device, bool is_of_a_graph) {
  auto rule = restrictions_.of_domain.find(static_cast<int>(builder_.flow.domains.size()));
  const Size size =
      add({.expected = (now > 0 ? now : most_rows_) * scale_, .now = now, .device = device},
          {.is_of_a_graph = is_of_a_graph});
  if (rule == restrictions_.of_domain.end()) return {size, ""};
  // Rows that are the same as fixed ones are fixed for the same reason.
  while (!size.varies() && rule->second.size.varies())
    rule = restrictions_.of_domain.find(rule->second.size.domains().front().number);
  return {size, rule->second.reason};
}

Size RowDomains::counted(const Size& bound, Device device) {
  return add({.expected = bound.expected(), .device = device}, {.bound = bound});
}

Size RowDomains::fed(int64_t capacity, Device device) {
  return add({.expected = capacity, .device = device}, {});
}

bool RowDomains::is_counted_by_an_op(const Size& size) const {
  return std::ranges::any_of(size.domains(), [&](const Domain& domain) {
    return !domain.now && builder_.flow.domains[domain.number].bound;
  });
}

void RowDomains::try_deriving_outside() {
  const auto is_counted = [](const RowDomain& domain) { return domain.bound.has_value(); };
  if (restrictions_.derives_outside || std::ranges::none_of(builder_.flow.domains, is_counted))
    return;
  restrictions_ = {.derives_outside = true};  // The domains will be numbered anew.
  throw TraceAgain();
}

void RowDomains::fix(const Size& size, const std::string& reason, const std::string& module) {
  if (is_counted_by_an_op(size)) {
    try_deriving_outside();
    fail(
        "only the device knows how many rows a mask selects, or a graph has whose self loops are "
        "edited inside a compiled function, but {}. Use num_rows(), or compute those rows outside "
        "and pass them in",
        placed(reason, module));
  }
  if (!size.now()) {
    fail("the size of what {} gives must vary in a compiled function, but {}",
         builder_.flow.feeds.back().feed->name, placed(reason, module));
  }
  for (const Domain& domain : size.domains())
    restrictions_.of_domain[domain.number] = {domain.now.value_or(0), placed(reason, module)};
  throw TraceAgain();
}

void RowDomains::equate(const Size& a, const Size& b) {
  const std::string module = builder_.origin.module;
  // The caller may branch on the answer, so it must hold in later calls too.
  constexpr const char* kAsked = "the function asks whether two row counts are equal";
  if (is_counted_by_an_op(a) || is_counted_by_an_op(b)) {
    try_deriving_outside();
    const Tensor differ = ne(row_count(a), row_count(b)).unsqueeze(0);
    require(
        differ, differ.to(DType::Int64),
        placed(
            "two row counts that only the device knows are equal, but were compiled as different",
            module));
  }
  if (!a.now() || !b.now()) return;
  if (a.now() != b.now()) return not_zero_.push_back({a - b, placed(kAsked, module)});
  if (!a.varies() || !b.varies())
    fix(a.varies() ? a : b,
        "an op needs it to equal a size that is fixed, or to be 1 and broadcast", module);
  // The later of two domains gives way.
  const bool a_first =
      a.domain() != nullptr && (b.domain() == nullptr || b.domain()->number < a.domain()->number);
  const Size &replaced = a_first ? a : b, &kept = a_first ? b : a;
  if (replaced.domain() == nullptr || mentions(kept, *replaced.domain()))
    fix(a + b, "an op needs two sums or products of row counts to be equal", module);
  restrictions_.of_domain[replaced.domain()->number] = {
      kept, placed("an op took it for the same rows as another's", module)};
  throw TraceAgain();
}

void RowDomains::assume_not_zero(const Size& size) {
  constexpr const char* kReason = "the function asks whether there are any rows";
  const std::string module = builder_.origin.module;
  if (size.now() == 0) fix(size, kReason, module);
  if (size.now()) not_zero_.push_back({size, placed(kReason, module)});
  if (!is_counted_by_an_op(size)) return;  // What a feed gives is never asked about.
  try_deriving_outside();
  const Tensor count = row_count(size).tensor.unsqueeze(0);
  require(count > 0, count,
          placed("no rows are left, but a maximum over them, or code that asks whether there are "
                 "any, was compiled as having some",
                 module));
}

}  // namespace edgefuse::detail
