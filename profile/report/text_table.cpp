#include <algorithm>

#include <edgefuse/core/io/text.h>
#include <edgefuse/profile/report/text_table.h>

namespace edgefuse::detail {
namespace {

bool begins_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

size_t width_of(const std::string& text) { return std::ranges::count_if(text, begins_a_character); }

std::string shortened(std::string text, size_t widest) {
  if (widest == 0 || width_of(text) <= widest) return text;
  while (width_of(text) >= widest) text.pop_back();
  return text + "…";
}

}  // namespace

std::string text_table(const std::vector<TextColumn>& columns,
                       std::vector<std::vector<std::string>> rows) {
  std::vector<std::string>& headings = *rows.emplace(rows.begin());
  for (const TextColumn& column : columns) headings.push_back(column.heading);
  std::vector<size_t> widths(columns.size());
  for (std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = shortened(on_one_line(row[i]), columns[i].widest);
      widths[i] = std::max(widths[i], width_of(row[i]));
    }
  }
  std::string table;
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      table += (columns[i].numeric ? padding + row[i] : row[i] + padding) + "  ";
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

}  // namespace edgefuse::detail
