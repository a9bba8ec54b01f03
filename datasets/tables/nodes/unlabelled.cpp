#include <algorithm>
#include <cmath>
#include <set>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/nodes/unlabelled.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

// Among words these may be classes: North America, sodium, no symptoms, or the opposite of "+".
bool may_be_a_class(std::string_view cell, int version) {
  const std::string word = lowercase(cell);
  return word == "none" || cell == "-" || cell == "Na" || (version > 1 && word == "na");
}

[[noreturn]] void ask_about_label(const Table& table, int64_t row, int column) {
  const std::string_view cell = table.cell(row, column);
  table.fail_at(
      row, column,
      fmt::format("{} could be a label, or mean that the node has none. Give --unlabelled={} "
                  "if it marks unlabelled nodes, or --unlabelled none if it is a label",
                  in_quotes(cell),
                  cell.find(' ') == std::string_view::npos ? std::string(cell) : in_quotes(cell)));
}

void ask_about_words(const Table& table, int column) {
  std::optional<int64_t> dash;
  bool has_a_plus = false;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (cell != "Na" &&
        is_one_of(plain_name(cell), {"na", "unknown", "unk", "missing", "undefined", "unassigned",
                                     "unclassified", "nolabel", "tbd"}))
      ask_about_label(table, row, column);
    if (cell == "None") ask_about_label(table, row, column);  // As Python prints it.
    if (cell == "-" && !dash) dash = row;
    has_a_plus = has_a_plus || cell == "+";
  }
  if (dash && !has_a_plus) ask_about_label(table, *dash, column);
}

// -1, -100 or -999 stands out if no other label is negative. Beside 1 alone, -1 is its opposite.
void ask_about_negatives(const Table& table, int column) {
  std::optional<int64_t> first;
  double negative = 0;
  int64_t count = 0;
  bool are_others_1 = true, are_others_whole = true;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    const Reading reading = read_number(cell);
    const double value = reading.mark() == ',' ? reading.with_comma : reading.with_point;
    if (value < 0) {
      if (value != std::floor(value) || (first && value != negative)) return;
      if (!first) first = row;
      negative = value;
      ++count;
    } else if (!cell.empty()) {
      are_others_1 = are_others_1 && value == 1;
      are_others_whole = are_others_whole && !(value > std::floor(value));
    }
  }
  if (first && !(negative == -1 && are_others_1) && (are_others_whole || count > 1))
    ask_about_label(table, *first, column);
}

}  // namespace

void clear_unlabelled(Columns& columns, int column, const LoadOptions& options) {
  const Table& table = columns.table();
  const std::string& given = options.columns.unlabelled;
  bool is_settled = given == "none" || options.encoding || options.version == 1;
  if (!given.empty() && given != "none") {
    Categories marks({given}, options.version);
    for (const std::string_view mark : split(given, ",")) marks.add(mark);
    columns.clear_cells(column, [&](int64_t row) {
      const bool is_marked = marks.find(table.cell(row, column)) >= 0;
      is_settled = is_settled || is_marked;
      return is_marked;
    });
  }

  const bool are_numbers = columns.census(column).texts == 0;
  // R quotes all text, and leaves a missing value bare.
  bool is_text_quoted = options.version > 1;
  for (int64_t row = 0; row < table.rows() && is_text_quoted; ++row)
    is_text_quoted = means_missing(table.cell(row, column)) || table.is_quoted(row, column);
  const Categories classes(
      options.encoding ? options.encoding->classes : std::vector<std::string>(), options.version);
  std::set<std::string> cleared;
  columns.clear_cells(column, [&](int64_t row) {
    const std::string_view cell = table.cell(row, column);
    const bool says_so =
        options.version > 1 && is_one_of(lowercase(cell), {"unlabelled", "unlabeled"});
    if ((!says_so && !means_missing(cell)) || classes.find(cell) >= 0) return false;
    const bool is_a_class = given == "none" || (may_be_a_class(cell, options.version) &&
                                                !(is_text_quoted && !table.is_quoted(row, column)));
    if (is_a_class && !are_numbers) return false;
    cleared.insert(in_quotes(cell));
    return true;
  });
  if (!options.encoding)
    columns.note_all("taking the label", {cleared.begin(), cleared.end()}, " for no label");
  if (is_settled) return;
  if (!are_numbers) ask_about_words(table, column);
  ask_about_negatives(table, column);
}

}  // namespace edgefuse::detail
