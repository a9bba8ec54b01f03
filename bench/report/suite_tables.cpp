#include <algorithm>

#include <fmt/format.h>

#include <edgefuse/bench/report/suite_fields.h>
#include <edgefuse/bench/report/suite_tables.h>
#include <edgefuse/core/io/text.h>

namespace edgefuse {
namespace detail {
namespace {

constexpr int kWords = -1;

struct Shown {
  const char* field;
  const char* heading;
  int decimals = kWords;
};

std::string cell_of(const Fields& fields, std::string_view name, int decimals = 0) {
  const Scalar& value = std::ranges::find(fields, name, &Fields::value_type::first)->second;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
  if (const auto* count = std::get_if<int64_t>(&value)) return std::to_string(*count);
  if (const auto* figure = std::get_if<double>(&value))
    return fmt::format("{:.{}f}", *figure, decimals);
  return "-";
}

SuiteTables::Table table_of(const char* caption, const std::vector<Fields>& records,
                            std::vector<Shown> shown) {
  shown.insert(shown.begin(), {{"workload", "workload"},
                               {"mode", "mode"},
                               {"precision", "precision"},
                               {"pruned", "pruned"}});
  SuiteTables::Table table{caption};
  for (const Shown& column : shown)
    table.columns.push_back({column.heading, column.decimals != kWords});
  for (const Fields& record : records) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const Shown& column : shown) row.push_back(cell_of(record, column.field, column.decimals));
  }
  return table;
}

}  // namespace

SuiteTables tables_of(const std::vector<SuiteCase>& cases) {
  SuiteTables report;
  std::vector<Fields> all;
  std::vector<Fields> compared;
  for (const SuiteCase& result : cases) {
    const Fields& fields = all.emplace_back(fields_of(result));
    if (result.eager) compared.push_back(fields);
    const std::string problem = result.fails_its_check()
                                    ? "FAILS its check in the " + cell_of(fields, "accuracy_detail")
                                    : result.error;
    if (!problem.empty())
      report.problems.push_back(
          fmt::format("{}, {}: {}", result.workload, case_name(result), problem));
  }
  if (all.empty()) return report;
  report.setting =
      fmt::format("{}; {}, {} shapes, kernel cache {}", cell_of(all[0], "hardware"),
                  cell_of(all[0], "task"), cell_of(all[0], "shapes"), cell_of(all[0], "cache"));
  report.tables.push_back(table_of("What an epoch costs", all,
                                   {{"graph", "graph"},
                                    {"sparse_features", "sparse"},
                                    {"epoch_ms", "epoch ms", 3},
                                    {"kernel_ms", "kernel ms", 3},
                                    {"kernels", "kernels", 0},
                                    {"peak_mib", "peak MiB", 0},
                                    {"compile_s", "compile s", 2}}));
  if (compared.empty()) return report;
  report.tables.push_back(table_of("Times as fast as eager mode", compared,
                                   {{"accuracy", "accuracy"},
                                    {"kernel_speedup", "kernels", 2},
                                    {"speedup", "epoch", 2},
                                    {"fusion_gain", "= fusion", 2},
                                    {"capture_gain", "× capture", 2},
                                    {"tuning_gain", "× tuning", 2},
                                    {"pruning_gain", "× pruning", 2},
                                    {"break_even_epochs", "break-even epochs", 0}}));
  return report;
}

}  // namespace detail

std::string to_string(const std::vector<SuiteCase>& cases) {
  const detail::SuiteTables report = detail::tables_of(cases);
  std::string text = report.setting + '\n';
  for (const auto& [caption, columns, rows] : report.tables)
    text += fmt::format("\n{}\n{}", caption, detail::text_table(columns, rows));
  if (!report.problems.empty()) text += '\n';
  for (const std::string& problem : report.problems) text += detail::on_one_line(problem) + '\n';
  return text;
}

}  // namespace edgefuse
