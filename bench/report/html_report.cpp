#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include <edgefuse/bench/report/suite_fields.h>
#include <edgefuse/bench/report/suite_files.h>
#include <edgefuse/bench/report/suite_tables.h>
#include <edgefuse/train/report/svg_chart.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostStepsDrawn = 200;

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>edgefuse: eager against compiled</title>
<style>
body { font: 15px sans-serif; margin: 2em auto; max-width: 1100px; padding: 0 1em; color: #222 }
section { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 8px; border-bottom: 1px solid #ddd; text-align: left; white-space: nowrap }
.number { text-align: right }
.problem { color: #b00; font-weight: bold }
svg { display: block; max-width: 100%; height: auto; margin: 1em 0 }
</style></head><body>
<h1>Eager against compiled</h1>
)";

std::string element(const char* tag, std::string_view text, const char* style = nullptr) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     style != nullptr ? fmt::format(" class=\"{}\"", style) : "",
                     escape_markup(text));
}

std::string html_table(const SuiteTables::Table& table) {
  const auto style = [&](size_t column) {
    return table.columns[column].numeric ? "number" : nullptr;
  };
  std::string html = element("h2", table.caption) + "<section><table>\n<tr>";
  for (size_t i = 0; i < table.columns.size(); ++i)
    html += element("th", table.columns[i].heading, style(i));
  for (const std::vector<std::string>& row : table.rows) {
    html += "</tr>\n<tr>";
    for (size_t i = 0; i < row.size(); ++i) html += element("td", row[i], style(i));
  }
  return html + "</tr>\n</table></section>\n";
}

BarChart::Bar time_bar(const SuiteCase& result) {
  const double epoch = result.cost->epoch_ms;
  const double kernels = std::min(epoch, result.cost->kernel_ms.value_or(epoch));
  return {case_name(result), {kernels, epoch - kernels}, fmt::format("{:.3f} ms", epoch)};
}

// Logarithms, so that lengths add as the gains multiply.
BarChart::Bar gain_bar(const SuiteCase& result) {
  BarChart::Bar bar{case_name(result)};
  const auto& [fusion, capture, tuning, pruning] = result.gains;
  for (const std::optional<double>& gain : {fusion, capture, tuning, pruning}) {
    bar.parts.push_back(std::log(std::max(gain.value_or(1), 1.0)));
    if (gain) bar.note += fmt::format("{}{:.2f}", bar.note.empty() ? "" : " × ", *gain);
  }
  return bar;
}

std::string charts_of(std::span<const SuiteCase> cases) {
  BarChart times{"The median epoch"};
  BarChart gains{"Where the gain comes from, on a log scale",
                 {"fusion", "capture", "tuning", "pruning"}};
  LineChart steps{.title = "Each timed epoch, in ms", .x_label = "epoch", .logarithmic = true};
  for (const SuiteCase& result : cases) {
    if (!result.cost) continue;
    times.bars.push_back(time_bar(result));
    if (result.cost->kernel_ms) times.part_names = {"in kernels", "outside them"};
    if (result.gains.fusion) gains.bars.push_back(gain_bar(result));
    std::vector<double> first = result.cost->times.milliseconds;
    first.resize(std::min(first.size(), kMostStepsDrawn));
    steps.lines.push_back({case_name(result), std::move(first)});
  }
  if (times.bars.empty()) return "";
  return element("h2", cases.front().workload) + to_svg(times) +
         (gains.bars.empty() ? "" : to_svg(gains)) + to_svg(steps);
}

}  // namespace

std::string html_report(const std::vector<SuiteCase>& cases) {
  const SuiteTables report = tables_of(cases);
  std::string html = kHead + element("p", report.setting);
  for (const std::string& problem : report.problems) html += element("p", problem, "problem");
  for (const SuiteTables::Table& table : report.tables) html += html_table(table);
  for (auto first = cases.begin(); first != cases.end();) {
    const auto last = std::find_if(first, cases.end(), [&](const SuiteCase& other) {
      return other.workload != first->workload || other.precision != first->precision;
    });
    html += charts_of({first, last});
    first = last;
  }
  return html + "</body></html>\n";
}

}  // namespace edgefuse::detail
