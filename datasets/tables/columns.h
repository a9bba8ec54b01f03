#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/datasets/formats/table.h>

namespace edgefuse::detail {

/// The kinds of the cells in a column.
struct Census {
  int64_t numbers = 0, truths = 0, texts = 0;

  /// Whether it is meant to hold numbers, though some cells may be wrong.
  bool is_numeric() const { return numbers + truths >= texts && (numbers > 0 || texts == 0); }
};

/// The values that a column of text takes. Those of three letters or more match in any case, and
/// "1.0" is "1".
class Categories {
 public:
  explicit Categories(const std::vector<std::string>& names = {});

  /// Returns whether it is another spelling of one that it has.
  bool add(std::string_view name);
  /// By value if all are numbers, else alphabetically.
  std::vector<std::string> sorted() const;
  size_t size() const { return names_.size(); }
  /// Its place in the order that they were added, or -1.
  int64_t find(std::string_view name) const;

 private:
  std::vector<std::string> names_;
  std::map<std::string, int64_t> places_;
};

/// A user's table, with the uses that its columns have been given.
class Columns {
 public:
  /// `decimal` is the user's mark, or 0. Notes to the user begin with `file`.
  Columns(std::string file, Table table, char decimal);

  const Table& table() const { return table_; }
  void note(const std::string& message) const;

  /// The column that the user named, else the first of the `usual` names that is free. It is then
  /// no longer free. The name "none" gives none.
  std::optional<int> claim(const std::string& name, const std::vector<std::string_view>& usual,
                           std::string_view purpose);
  int claim(int column);
  bool is_free(int column) const { return free_[column]; }
  std::vector<int> free_columns() const;

  Census census(int column) const { return scanned(column).census; }
  /// NaN for a missing value. Throws for a cell that is no number, adding `advice`.
  std::vector<double> numbers(int column, std::string_view advice = "") const;

 private:
  /// One pass over a column.
  struct Scan {
    int column = -1;
    Census census;
    /// Bit 0 is set if a cell shows a point to be the decimal mark, and bit 1 for a comma.
    unsigned marks = 0;
    std::vector<double> values;  ///< With a point, where either mark would do.
    // The first rows of their kinds.
    int64_t ambiguous = INT64_MAX, unreadable = INT64_MAX;
  };

  Scan scan(int column) const;
  const Scan& scanned(int column) const;
  char decimal_mark(const Scan& own) const;

  std::string file_;
  Table table_;
  char decimal_;
  std::vector<bool> free_;
  mutable Scan latest_;  ///< A column is asked for several times in a row.
  mutable std::optional<unsigned> marks_in_file_;
};

}  // namespace edgefuse::detail
