// Makes features as their encodings say.

#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/date_column.h>
#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/tables/vector_column.h>

namespace edgefuse::detail {
namespace {

float encoded(double value, const ColumnEncoding& encoding) {
  return static_cast<float>(((std::isnan(value) ? encoding.fill : value) - encoding.shift) /
                            encoding.scale);
}

// The elements of the vector whose encodings begin at `first`.
std::vector<std::vector<double>> vectors_for(const Table& table, int column,
                                             const std::vector<ColumnEncoding>& encodings,
                                             size_t first) {
  size_t length = 1;
  while (first + length < encodings.size() &&
         encodings[first + length].element == static_cast<int64_t>(length))
    ++length;
  std::vector<std::vector<double>> elements = read_vectors(table, column);
  if (!elements.empty() && elements.size() != length) {
    fail("the vectors in {} have {} elements, but the model's had {}",
         in_quotes(table.name(column)), elements.size(), length);
  }
  elements.resize(length, std::vector<double>(table.rows(), NAN));
  return elements;
}

}  // namespace

Tensor encode(const Columns& columns, const std::vector<ColumnEncoding>& encodings,
              const LoadOptions& options) {
  if (encodings.empty()) return {};
  const Table& table = columns.table();
  int64_t width = 0;
  for (const ColumnEncoding& encoding : encodings) width += width_of(encoding);
  const Tensor features = zeros({table.rows(), width});
  auto* first = features.data_to_fill<float>();
  std::vector<std::string> with_gaps;
  std::vector<std::string> with_strangers;
  std::vector<std::vector<double>> elements;
  for (size_t i = 0; i < encodings.size(); first += width_of(encodings[i++])) {
    const ColumnEncoding& encoding = encodings[i];
    const int column = table.require(encoding.name, "a feature of the model");
    bool is_incomplete = false;
    if (!encoding.categories.empty()) {
      const Categories categories(encoding.categories, options.version);
      for (int64_t row = 0; row < table.rows(); ++row) {
        const int64_t place = categories.find_respelt(table.cell(row, column));
        if (place >= 0) first[row * width + place] = 1;
        is_incomplete = is_incomplete || (place < 0 && !table.cell(row, column).empty());
      }
      if (is_incomplete) with_strangers.push_back(in_quotes(encoding.name));
      continue;
    }
    if (encoding.element == 0) elements = vectors_for(table, column, encodings, i);
    if (encoding.element >= std::ssize(elements))
      fail("the model's preprocessing has the elements of {} out of order",
           in_quotes(encoding.name));
    const auto order =
        options.columns.date_order ? options.columns.date_order : encoding.date_order;
    const std::vector<double> values = encoding.element >= 0 ? elements[encoding.element]
                                       : encoding.is_date    ? read_dates(table, column, order).days
                                                             : columns.numbers(column);
    for (int64_t row = 0; row < table.rows(); ++row) {
      is_incomplete = is_incomplete || std::isnan(values[row]);
      first[row * width] = encoded(values[row], encoding);
    }
    if (!is_incomplete || encoding.element > 0) continue;
    const bool is_plain = !encoding.is_date && encoding.element < 0;
    with_gaps.push_back(fmt::format("{} with {}", in_quotes(encoding.name),
                                    is_plain ? fmt::format("{:.6g}", encoding.fill) : "the mean"));
  }
  columns.note_all("filling the empty cells of", with_gaps, "");
  columns.note_all("taking for empty the categories that the model never saw, in", with_strangers,
                   "");
  return features;
}

Tensor encode_empty_row(const std::vector<ColumnEncoding>& encodings) {
  std::vector<float> row;
  for (const ColumnEncoding& encoding : encodings)
    row.insert(row.end(), width_of(encoding),
               encoding.categories.empty() ? encoded(NAN, encoding) : 0);
  return tensor(row).unsqueeze(0);
}

}  // namespace edgefuse::detail
