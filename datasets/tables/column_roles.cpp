#include <algorithm>

#include <fmt/format.h>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/column_roles.h>

namespace edgefuse::detail {
namespace {

/// A column, and how it is read, as in " (scaled)".
struct ListedColumn {
  std::string name, how;
};

// In a very wide table, a long run of columns that are read alike is named by its ends.
std::string listed(const std::vector<ListedColumn>& columns) {
  constexpr size_t kAlwaysListed = 100, kLongRun = 4;
  std::vector<std::string> items;
  for (size_t first = 0, end = 0; first < columns.size(); first = end) {
    while (end < columns.size() && columns[end].how == columns[first].how) ++end;
    if (columns.size() > kAlwaysListed && end - first >= kLongRun) {
      items.push_back(fmt::format("the {} from {} to {}{}", end - first, columns[first].name,
                                  columns[end - 1].name, columns[first].how));
      continue;
    }
    for (size_t i = first; i < end; ++i) items.push_back(columns[i].name + columns[i].how);
  }
  return on_one_line(comma_separated(items));
}

std::string how_encoded(const ColumnEncoding& column) {
  if (column.element >= 0) return fmt::format(" (vector of {})", column.element + 1);
  if (!column.categories.empty()) return fmt::format(" ({} categories)", column.categories.size());
  if (column.is_date) {
    return !column.date_order                           ? " (date)"
           : column.date_order == DateOrder::DayFirst   ? " (date, day first)"
           : column.date_order == DateOrder::MonthFirst ? " (date, month first)"
                                                        : " (date, year first)";
  }
  return column.shift != 0 || column.scale != 1 ? " (scaled)" : "";
}

}  // namespace

std::vector<std::string> column_roles(const std::vector<ColumnRole>& roles,
                                      const std::vector<ColumnEncoding>& features) {
  using Group = std::pair<std::string, std::vector<ListedColumn>>;
  std::vector<Group> groups;
  const auto group = [&](const std::string& role) -> std::vector<ListedColumn>& {
    const auto found = std::ranges::find(groups, role, &Group::first);
    return (found != groups.end() ? *found : groups.emplace_back(role, Group::second_type()))
        .second;
  };
  for (const auto& [name, role] : roles) group(role).push_back({name});
  for (const ColumnEncoding& feature : features) {
    std::vector<ListedColumn>& columns = group("features");
    if (feature.element > 0 && !columns.empty())
      columns.pop_back();  // The last element names the length.
    columns.push_back({feature.name, how_encoded(feature)});
  }
  std::ranges::stable_partition(
      groups, [](const Group& one) { return !one.first.starts_with("left out"); });
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [role, columns] : groups)
    lines.push_back(on_one_line(role) + ": " + listed(columns));
  return lines;
}

}  // namespace edgefuse::detail
