#include "class_tables.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <edgefuse/core/io/text.h>

namespace edgefuse::cli {
namespace {

constexpr size_t kMostColumns = 10, kMostRows = 50, kLongestName = 20;

std::string shown(double share) { return std::isnan(share) ? "-" : fmt::format("{:.3f}", share); }

void print_table(const ClassReport& report, const std::vector<std::string>& names) {
  const bool has_matrix = names.size() <= kMostColumns;
  size_t width = 5;
  for (const std::string& name : names)
    width = std::max(width, std::min(name.size(), kLongestName));
  fmt::print("  {:<{}} {:>8} {:>10} {:>7} {:>7}{}", "class", width, "rows", "precision", "recall",
             "PR-AUC", has_matrix ? "   predicted:" : "");
  for (size_t i = 0; has_matrix && i < names.size(); ++i) fmt::print(" {:>7.7}", names[i]);
  fmt::print("\n");
  for (size_t i = 0; i < names.size(); ++i) {
    const auto& [rows, precision, recall, area] = report.classes[i];
    fmt::print("  {:<{}.{}} {:>8} {:>10} {:>7} {:>7}{:{}}", names[i], width, width, rows,
               shown(precision), shown(recall), shown(area), "", has_matrix ? 13 : 0);
    for (size_t j = 0; has_matrix && j < names.size(); ++j)
      fmt::print(" {:>7}", report.confusion[i][j]);
    fmt::print("\n");
  }
}

}  // namespace

void print_classes(const FitResult& run, std::vector<std::string> names) {
  if (!run.classes || run.classes->classes.size() > kMostRows) return;
  while (names.size() < run.classes->classes.size()) names.push_back(std::to_string(names.size()));
  for (std::string& name : names) name = detail::on_one_line(name);
  fmt::print("\non the test rows\n");
  print_table(*run.classes, names);
  if (!run.threshold || !run.classes_at_threshold) return;
  fmt::print(
      "\nwith `predict --threshold {:.6g}`, which gave the rarer class its best F1 in validation\n",
      *run.threshold);
  print_table(*run.classes_at_threshold, names);
}

}  // namespace edgefuse::cli
