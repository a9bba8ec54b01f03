#include <algorithm>
#include <cfloat>
#include <optional>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/vector_column.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr std::string_view kListBlanks = " \t\r\n";

// NumPy and PyTorch print "array([1, 2])" and "tensor([1, 2])", and R "c(1, 2)".
std::string_view inside_brackets(std::string_view cell) {
  for (const std::string_view name : {"array(", "tensor(", "c("}) {
    if (cell.starts_with(name)) cell.remove_prefix(name.size() - 1);
  }
  while (cell.size() > 1 && std::string_view("[({").find(cell.front()) != std::string_view::npos) {
    const size_t close = cell.rfind(cell.front() == '[' ? ']' : cell.front() == '(' ? ')' : '}');
    // Only a dtype may follow the list.
    if (close == std::string_view::npos ||
        (close + 1 < cell.size() && cell.find("dtype", close) == std::string_view::npos))
      break;
    cell = cell.substr(1, close - 1);
  }
  return cell;
}

std::optional<std::vector<double>> elements_of(std::string_view cell) {
  const std::string_view list = inside_brackets(cell);
  const auto has = [&](std::string_view part) { return list.find(part) != std::string_view::npos; };
  // In "0,5;1,5" and "0,5 1,5" the commas are decimal.
  const std::string_view separators = has(";")   ? ";"
                                      : has("|") ? "|"
                                      : has(",") && (has(", ") || has(",\n") || !has(" "))
                                          ? ","
                                          : kListBlanks;
  std::vector<double> elements;
  for (std::string_view part : split(list, separators)) {
    part.remove_prefix(std::min(part.find_first_not_of(kListBlanks), part.size()));
    part = part.substr(0, part.find_last_not_of(kListBlanks) + 1);
    if (part.empty() && separators == kListBlanks) continue;
    // Telephone numbers have such groups.
    if (part.starts_with('+') ||
        (part.size() > 1 && part[0] == '0' && part[1] >= '0' && part[1] <= '9'))
      return std::nullopt;
    const Reading reading = read_number(part);
    if (!reading.is_number() && (!means_missing(part) || part == "-")) return std::nullopt;
    elements.push_back(part.find(',') != std::string_view::npos ? reading.with_comma
                                                                : reading.with_point);
  }
  return elements;
}

bool looks_like_a_list(std::string_view cell) {
  const std::string_view inside = inside_brackets(cell);
  if (const auto elements = elements_of(cell)) return elements->size() > 1 || cell.starts_with('[');
  return inside.size() < cell.size() &&
         inside.find("...") != std::string_view::npos;  // NumPy cut it short.
}

// Of a column in which each cell is both a number and a list, as "1,0" is.
bool are_lists_not_numbers(const Columns& columns, int column, char decimal) {
  const Table& table = columns.table();
  std::optional<int64_t> decimal_row;  // The first that is no number if the mark is a point.
  bool are_flags = true, has_a_fraction = false;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (means_missing(cell)) continue;
    if (!decimal_row && read_number(cell).mark() == ',') decimal_row = row;
    are_flags =
        are_flags && cell.size() == 3 && cell.find_first_not_of("01,") == std::string_view::npos;
    has_a_fraction = has_a_fraction || !whole_number(cell);
  }
  if (!decimal_row || decimal != 0) return decimal_row && decimal == '.';
  if (table.delimiter() == ';') return false;
  if (are_flags && has_a_fraction) return true;
  if (!columns.shows_decimal_points()) return false;
  table.fail_at(
      *decimal_row, column,
      fmt::format("{} could be one number or a vector of two, as other columns have decimal "
                  "points: say which with --decimal comma or --decimal point",
                  in_quotes(table.cell(*decimal_row, column))));
}

}  // namespace

bool holds_vectors(const Columns& columns, int column, char decimal) {
  constexpr int64_t kSampledLists = 200;
  const Table& table = columns.table();
  const Census census = columns.census(column);
  int64_t lists = 0, others = 0;
  for (int64_t row = 0;
       row < table.rows() && (census.is_numeric() ? others == 0 : lists + others < kSampledLists);
       ++row) {
    const std::string_view cell = table.cell(row, column);
    if (!means_missing(cell)) ++(looks_like_a_list(cell) ? lists : others);
  }
  if (!census.is_numeric()) return lists > others;
  return lists > 0 && others == 0 &&
         (census.texts > 0 || are_lists_not_numbers(columns, column, decimal));
}

std::vector<std::vector<double>> read_vectors(const Table& table, int column,
                                              std::string_view advice) {
  std::vector<std::vector<double>> values;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (means_missing(inside_brackets(cell))) continue;
    const std::optional<std::vector<double>> elements = elements_of(cell);
    if (!elements)
      table.fail_at(row, column,
                    fmt::format("{} is not a list of numbers{}", in_quotes(cell), advice));
    if (values.empty()) values.resize(elements->size());
    if (elements->size() != values.size()) {
      table.fail_at(
          row, column,
          fmt::format("{} is not a list of {} numbers{}", in_quotes(cell), values.size(), advice));
    }
    for (size_t element = 0; element < values.size(); ++element) {
      if (std::abs((*elements)[element]) > FLT_MAX)
        table.fail_at(row, column, in_quotes(cell) + " is not finite in float32");
      values[element].resize(row, NAN);
      values[element].push_back((*elements)[element]);
    }
  }
  for (std::vector<double>& element : values) element.resize(table.rows(), NAN);
  return values;
}

}  // namespace edgefuse::detail
