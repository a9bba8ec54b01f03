#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <edgefuse/datasets/text/table_header.h>

namespace edgefuse::detail {

/// A column's name in lower case and without punctuation, so that "Node ID" is "nodeid".
std::string plain_name(std::string_view name);

/// The cells of a delimited text file. Errors leave it to the caller to name the file.
class Table {
 public:
  Table(std::string text, const TableHints& hints);

  int64_t rows() const { return rows_; }
  int columns() const { return static_cast<int>(start_.width); }
  bool has_header() const { return !start_.header.empty(); }
  char delimiter() const { return start_.delimiter; }
  /// What the user should hear of how it was read, or "".
  const std::string& note() const { return start_.note; }
  /// The first comment above the table, or "".
  const std::string& comment() const { return start_.comment; }

  std::string_view cell(int64_t row, int column) const {
    const uint64_t packed = cells_[row * columns() + column];
    return {text_.data() + (packed >> kLengthBits), packed & kLongestCell};
  }

  bool is_quoted(int64_t row, int column) const {
    const uint64_t position = cells_[row * columns() + column] >> kLengthBits;
    return position > 0 && text_[position - 1] == '"';
  }
  void clear_cell(int64_t row, int column) { cells_[row * columns() + column] &= ~kLongestCell; }
  /// Leaves out the rows for which `keep` is false.
  void keep_rows(const std::vector<bool>& keep);

  /// From the header; or where that has none, its number from 1.
  std::string name(int column) const;
  /// Whether it is the row numbers that pandas and R write first, under no name.
  bool is_row_index(int column) const;
  /// Whether it has neither a name nor any value.
  bool is_void(int column) const;

  /// The column of this name in any letter case, or of this number from 1.
  std::optional<int> find(std::string_view name) const;
  /// The same, or an error that lists the columns. `purpose` is as in "the label".
  int require(std::string_view name, std::string_view purpose) const;
  /// Whether find() gives this column for any of `names`.
  bool is_among(int column, const std::vector<std::string>& names) const;
  /// The first of these plain names that the header has.
  std::optional<int> find_usual(const std::vector<std::string_view>& names) const;

  int64_t line(int64_t row) const;
  /// Throws `cause`, after the cell's line and column.
  [[noreturn]] void fail_at(int64_t row, int column, std::string_view cause) const;

 private:
  static constexpr uint64_t kLengthBits = 24;
  static constexpr uint64_t kLongestCell = (uint64_t{1} << kLengthBits) - 1;

  void read_rows(const TableHints& hints);

  std::string text_;
  TableStart start_;
  std::unordered_map<std::string, int> by_name_, by_plain_name_;
  int64_t rows_ = 0;
  std::vector<uint64_t> cells_;  ///< Each one's position in the text, above its length.
};

}  // namespace edgefuse::detail
