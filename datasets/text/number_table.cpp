#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/number_table.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/records.h>
#include <edgefuse/datasets/text/text_file.h>

namespace edgefuse::detail {
namespace {

std::optional<float> float_of(std::string_view text) {
  const double value = read_number(text).with_point;
  return !std::isnan(value) || means_missing(text) ? std::optional(static_cast<float>(value))
                                                   : std::nullopt;
}

// Quotes keep the space that TU's files have after each comma.
std::string_view unpadded(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

// A spreadsheet's errors begin as a comment does.
bool is_remark(const Records& records) {
  constexpr std::string_view kErrors[] = {"#N/A",  "#DIV/0!", "#NAME?", "#NULL!",
                                          "#NUM!", "#REF!",   "#VALUE!"};
  return records.is_marked() && std::ranges::count(kErrors, records.cells().front().text) == 0;
}

bool ends_every_row(std::string_view text, char delimiter) {
  for (Records records(text, delimiter); records.next();) {
    if (!is_remark(records) && !records.cells().back().text.empty()) return false;
  }
  return true;
}

template <class T>
Tensor parse(const std::string& text, std::optional<T> (*value_of)(std::string_view),
             const char* kind) {
  std::vector<T> values;
  int64_t rows = 0;
  int64_t width = 0;
  const char delimiter = find_delimiter(text);
  const size_t spare_cells = ends_every_row(text, delimiter) ? 1 : 0;
  for (Records records(text, delimiter); records.next();) {
    if (is_remark(records)) continue;
    const std::span cells(records.cells().data(), records.cells().size() - spare_cells);
    if (rows++ == 0) width = std::ssize(cells);
    if (std::ssize(cells) != width)
      fail("line {}: the row has {} cells, but the first has {}", line_of(text, records.start()),
           cells.size(), width);
    for (const RawCell& cell : cells) {
      const std::optional<T> value = value_of(unpadded(cell.text));
      if (!value)
        fail("line {}, column {}: {} is not a {}", line_of(text, records.start()),
             &cell - cells.data() + 1, in_quotes(cell.text), kind);
      values.push_back(*value);
    }
  }
  return tensor(values, {rows, width});
}

/// `table` with a row of NaN for each blank line of its `text`, if that makes `rows` of them.
Tensor with_blank_rows(const Tensor& table, std::string_view text, int64_t rows) {
  std::vector<int64_t> places;
  int64_t line = 0;
  size_t start = 0;
  for (Records records(text, find_delimiter(text)); records.next(); start = records.start()) {
    line += line_of(text.substr(start), records.start() - start) - 1;
    if (is_remark(records)) {
      --line;
    } else {
      places.push_back(line);
    }
  }
  const bool is_last_line_open = !text.empty() && text.back() != '\n' && text.back() != '\r';
  line += line_of(text.substr(start), text.size() - start) - (is_last_line_open ? 0 : 1);
  if (line < rows || (!places.empty() && places.back() >= rows)) return table;

  const int64_t width = std::max<int64_t>(table.size(1), 1);
  Tensor whole = full({rows, width}, NAN);
  for (int64_t row = 0; row < std::ssize(places); ++row)
    std::copy_n(table.data<float>() + row * width, width,
                whole.data_to_fill<float>() + places[row] * width);
  return whole;
}

}  // namespace

Tensor read_number_table(const std::filesystem::path& path, DType dtype,
                         std::optional<int64_t> rows) {
  return concerning(path.string(), [&] {
    const std::string text = read_text(path);
    if (is_integer(dtype)) return parse(text, whole_number, "whole number");
    const Tensor table = parse(text, float_of, "number");
    return rows && table.size(0) < *rows ? with_blank_rows(table, text, *rows) : table;
  });
}

}  // namespace edgefuse::detail
