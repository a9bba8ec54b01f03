#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/number_table.h>
#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/formats/records.h>
#include <edgefuse/datasets/formats/text_file.h>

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

}  // namespace

Tensor read_number_table(const std::filesystem::path& path, DType dtype) {
  return concerning(path.string(), [&] {
    const std::string text = read_text(path);
    return is_integer(dtype) ? parse(text, whole_number, "whole number")
                             : parse(text, float_of, "number");
  });
}

}  // namespace edgefuse::detail
