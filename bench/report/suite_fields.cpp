#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <edgefuse/bench/report/suite_fields.h>

namespace edgefuse::detail {
namespace {

using Figure = std::optional<double>;

Scalar rounded(Figure value, int decimals) {
  if (!value) return nullptr;
  const double scale = std::pow(10, decimals);
  return std::round(*value * scale) / scale;
}

Figure mebibytes(const EpochCost& cost) { return static_cast<double>(cost.peak_bytes) / (1 << 20); }

void append(Fields& all, const Fields& more, bool applies) {
  for (const auto& [name, value] : more) all.emplace_back(name, applies ? value : Scalar());
}

Fields cost_fields(const EpochCost& cost) {
  const auto epochs = std::ssize(cost.times.milliseconds);
  return {{"epoch_ms", rounded(cost.epoch_ms, 4)},
          {"spread_ms", rounded(epochs > 0 ? cost.times.spread_ms() : 0, 4)},
          {"kernel_ms", rounded(cost.kernel_ms, 4)},
          {"setup_s", rounded(cost.setup_seconds, 3)},
          {"compile_s", rounded(cost.compile_seconds, 3)},
          {"peak_mib", rounded(mebibytes(cost), 2)},
          {"kernels", cost.kernels},
          {"graph_launches", cost.graph_launches},
          {"epochs_timed", epochs}};
}

Fields comparison_fields(const EpochCost& cost, const EpochCost& eager,
                         std::optional<int64_t> break_even) {
  return {{"eager_ms", rounded(eager.epoch_ms, 4)},
          {"speedup", rounded(ratio(eager.epoch_ms, cost.epoch_ms), 3)},
          {"eager_kernel_ms", rounded(eager.kernel_ms, 4)},
          {"kernel_speedup", rounded(ratio(eager.kernel_ms, cost.kernel_ms), 3)},
          {"eager_peak_mib", rounded(mebibytes(eager), 2)},
          {"break_even_epochs", break_even ? Scalar(*break_even) : Scalar()}};
}

// The first failure, or else the tensor that came nearest to one.
Fields accuracy_fields(const Agreement& agreement) {
  const auto nearest = std::ranges::max_element(
      agreement.differences, {},
      [](const Difference& line) { return line.error > 0 ? line.error / line.limit : 0; });
  const Difference worst =
      agreement.first_failure().value_or(agreement.differences.empty() ? Difference{} : *nearest);
  return {{"accuracy", worst.within_limit() ? "pass" : "fail"},
          {"accuracy_detail", fmt::format("{}: off by {:.1e}, where {:.1e} is allowed", worst.name,
                                          worst.error, worst.limit)}};
}

}  // namespace

std::string case_name(const SuiteCase& result) {
  const CompileOptions& how = result.options.compile;
  return to_string(how.mode) + (how.prune ? ", pruning on" : "") +
         (result.precision == Precision::Fp32 ? "" : ", " + to_string(result.precision));
}

Fields fields_of(const SuiteCase& result) {
  constexpr const char* kCaches[] = {"as found", "cold", "warm"};
  const CompileOptions& how = result.options.compile;
  const EpochCost cost = result.cost.value_or(EpochCost{});
  Fields fields{{"workload", result.workload},
                {"graph", result.graph},
                {"task", result.options.inference ? "inference" : "training"},
                {"mode", to_string(how.mode)},
                {"precision", to_string(result.precision)},
                {"shapes", how.dynamic == Dynamic::On ? "dynamic" : "static"},
                {"cache", kCaches[static_cast<size_t>(result.cache)]},
                {"prune", how.prune},
                {"pruned", cost.pruned},
                {"sparse_features", cost.sparse_features}};
  append(fields, cost_fields(cost), result.cost.has_value());
  append(fields,
         comparison_fields(cost, result.eager.value_or(EpochCost{}), result.break_even_epochs()),
         result.eager.has_value());
  fields.insert(fields.end(), {{"fusion_gain", rounded(result.gains.fusion, 3)},
                               {"capture_gain", rounded(result.gains.capture, 3)},
                               {"tuning_gain", rounded(result.gains.tuning, 3)},
                               {"pruning_gain", rounded(result.gains.pruning, 3)}});
  append(fields, accuracy_fields(result.agreement.value_or(Agreement{})),
         result.agreement.has_value());
  append(fields, {{"error", result.error}}, !result.error.empty());
  fields.emplace_back("hardware", result.hardware);
  return fields;
}

std::string json_line(const SuiteCase& result) {
  Fields fields = fields_of(result);
  std::erase_if(fields, [](const auto& field) { return field.second == Scalar(); });
  return json_object(fields);
}

}  // namespace edgefuse::detail
