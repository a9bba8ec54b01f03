#include <algorithm>
#include <utility>

#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/tables/graph_tables.h>

namespace edgefuse::detail {

bool has_a_name(const Row& row, const std::vector<std::string_view>& usual,
                const std::vector<std::string>& named) {
  return std::ranges::any_of(row, [&](const std::string& cell) {
    const std::string plain = plain_name(cell);
    const auto is_it = [&](const std::string& name) {
      return name != "none" && !whole_number(name) && plain_name(name) == plain;
    };
    return !plain.empty() &&
           (std::ranges::count(usual, plain) > 0 || std::ranges::any_of(named, is_it));
  });
}

Columns GraphDraft::open(const std::string& file, std::string text, const TableHints& hints) {
  Columns columns(file, Table(std::move(text), hints), options.columns.decimal);
  for (const auto* names : {&options.columns.ignore, &options.columns.categorical}) {
    for (const std::string& name : *names) {
      if (columns.table().find(name)) columns_met.insert(name);
    }
  }
  return columns;
}

}  // namespace edgefuse::detail
