#include <algorithm>

#include <edgefuse/bench/agreement.h>
#include <edgefuse/core/fail.h>

namespace edgefuse {
namespace {

std::string verdict(const Agreement& agreement) {
  const std::optional<Difference> first = agreement.first_failure();
  if (!first) return fmt::format("All {} tensors agree.\n", agreement.differences.size());
  return fmt::format("The first to differ is the {}: by {:.2e}, where {:.2e} is allowed.\n",
                     first->name, first->error, first->limit);
}

}  // namespace

std::optional<Difference> Agreement::first_failure() const {
  const auto first = std::ranges::find_if_not(differences, &Difference::within_limit);
  return first == differences.end() ? std::nullopt : std::optional(*first);
}

Agreement check_precision(Module& model, const ModelInput& input, const CompileOptions& options,
                          const Tolerance& tolerance) {
  if (options.mode == Mode::Eager || options.disable) {
    fail("check_precision: these options compile nothing, so there is nothing to check");
  }
  const auto run = [&](const Contender& contender) {
    return detail::observe(contender, input, detail::Detail::EachModule, /*forward_only=*/false);
  };
  const detail::Observations eager = run({model});
  return detail::agreement_of(run({model, options}), eager, tolerance);
}

Comparison compare(const Contender& a, const Contender& b, const ModelInput& input,
                   const CompareOptions& options) {
  const auto run = [&](const Contender& contender) {
    return detail::observe(contender, input, detail::Detail::WholeModel,
                           options.timing.forward_only);
  };
  const detail::Observations expected = run(a);
  Agreement agreement = detail::agreement_of(run(b), expected, options.tolerance);
  return {bench(a, input, options.timing), bench(b, input, options.timing), std::move(agreement)};
}

std::string to_string(const Agreement& agreement) {
  std::string table = fmt::format("{:>9}{:>10}  tensor\n", "error", "limit");
  for (const Difference& line : agreement.differences) {
    table += fmt::format("{:>9.2e}{:>10.2e}  {}{}\n", line.error, line.limit, line.name,
                         line.within_limit() ? "" : "  <- differs");
  }
  return table + verdict(agreement);
}

std::string to_string(const Comparison& comparison) {
  std::string table = fmt::format("{:<10}{:>10}{:>10}{:>10}{:>10}{:>8}\n", "phase", "a, ms",
                                  "spread", "b, ms", "spread", "a / b");
  const auto first = detail::phases_of(comparison.a);
  const auto second = detail::phases_of(comparison.b);
  for (size_t phase = 0; phase < first.size(); ++phase) {
    const std::optional<Timings>& a = first[phase].second;
    const std::optional<Timings>& b = second[phase].second;
    if (!a || !b) continue;
    table += fmt::format("{:<10}{:>10.3f}{:>10.3f}{:>10.3f}{:>10.3f}{:>8.2f}\n", first[phase].first,
                         a->median_ms(), a->spread_ms(), b->median_ms(), b->spread_ms(),
                         a->median_ms() / b->median_ms());
  }
  return table + verdict(comparison.agreement);
}

}  // namespace edgefuse
