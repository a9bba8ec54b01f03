#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/matrix_market.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/records.h>

namespace edgefuse::detail {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : records_(text, kBlanks) {}

  size_t position() const { return records_.start(); }

  SparseMatrix run() {
    read_banner();
    if (!next_line(is_list_ ? 3 : 2)) fail("the file ends before the matrix's size");
    const int64_t rows = integer(0);
    const int64_t columns = integer(1);
    SparseMatrix matrix(rows, columns);
    if (mirror_ != 0 && rows != columns)
      fail("a symmetric matrix must be square, not {} by {}", rows, columns);
    // An array goes down each column in turn; if it is symmetric, from the diagonal.
    const auto top_of = [&](int64_t column) {
      return mirror_ == 0 ? 0 : mirror_ > 0 ? column : column + 1;
    };
    const int64_t entries = is_list_       ? integer(2)
                            : mirror_ == 0 ? rows * columns
                                           : rows * (rows + mirror_) / 2;
    const size_t width = (is_list_ ? 2 : 0) + (has_values_ ? 1 : 0);
    for (int64_t entry = 0, row = top_of(0), column = 0; entry < entries; ++entry) {
      if (!next_line(width)) fail("the file ends after {} of its {} entries", entry, entries);
      if (is_list_) {
        row = std::max<int64_t>(integer(0), 0) - 1;
        column = std::max<int64_t>(integer(1), 0) - 1;
      }
      const double value = has_values_ ? number(width - 1) : 1;
      matrix.add(row, column, value);
      if (mirror_ != 0 && row != column) matrix.add(column, row, mirror_ * value);
      if (++row == rows) row = top_of(++column);
    }
    if (next_line(width)) fail("there are more than the {} entries declared", entries);
    return matrix;
  }

 private:
  void read_banner() {
    records_.next();
    const auto word = [&](size_t i) {
      return i < records_.cells().size() ? lowercase(records_.cells()[i].text) : std::string();
    };
    const auto choice = [&](size_t i, std::initializer_list<std::string_view> known) {
      const auto* found = std::ranges::find(known, word(i));
      if (found == known.end())
        fail("{} is not read, but only {}", in_quotes(word(i)), comma_separated(known));
      return found - known.begin();
    };
    choice(1, {"matrix"});
    is_list_ = choice(2, {"coordinate", "array"}) == 0;
    has_values_ = choice(3, {"pattern", "real", "double", "integer", "unsigned-integer"}) > 0;
    mirror_ = static_cast<int>(choice(4, {"skew-symmetric", "general", "symmetric"})) - 1;
    if (!is_list_ && !has_values_) fail("an array cannot be a pattern");
  }

  bool next_line(size_t width) {
    do {
      if (!records_.next()) return false;
    } while (records_.is_marked());
    if (records_.cells().size() != width)
      fail("it has {} numbers, but should have {}", records_.cells().size(), width);
    return true;
  }

  int64_t integer(size_t column) const {
    const std::string_view text = records_.cells()[column].text;
    if (const auto value = whole_number(text)) return *value;
    fail("{} in column {} is not a whole number", in_quotes(text), column + 1);
  }

  double number(size_t column) const {
    const std::string_view text = records_.cells()[column].text;
    const double value = read_number(text).with_point;
    if (std::isnan(value)) fail("{} in column {} is not a number", in_quotes(text), column + 1);
    return value;
  }

  Records records_;
  bool is_list_ = true;
  bool has_values_ = true;
  int mirror_ = 0;  ///< The factor of each entry's image across the diagonal.
};

}  // namespace

bool is_matrix_market(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  // The Network Repository's files have one percent sign.
  const std::string start = lowercase(text.substr(0, 14));
  return start == "%%matrixmarket" || start.starts_with("%matrixmarket");
}

SparseMatrix parse_matrix_market(std::string_view text) {
  Parser parser(text);
  try {
    return parser.run();
  } catch (const Error& error) {
    fail("line {}: {}", line_of(text, parser.position()), error.what());
  }
}

}  // namespace edgefuse::detail
