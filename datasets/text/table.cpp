#include <algorithm>
#include <cctype>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/huge_pages.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/records.h>
#include <edgefuse/datasets/text/table.h>

namespace edgefuse::detail {
namespace {

// "#7" and "#ai" may be ids, or rows that were commented out.
bool is_marked_data(const Records& records, size_t width, const TableHints& hints) {
  const std::string_view first = records.cells().front().text;
  if (records.cells().size() < width) return false;
  if (hints.is_id) return hints.is_id(first);
  return first.find(' ') == std::string_view::npos &&
         (hints.usually_has_header || !whole_number(first.substr(1)));
}

// Markdown and SQL clients draw one below the header.
bool is_a_rule(const std::vector<RawCell>& cells) {
  return std::ranges::all_of(cells, [](const RawCell& cell) {
    return cell.text.find_first_not_of("-=:") == std::string_view::npos;
  });
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain = lowercase(name);
  std::erase_if(plain,
                [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
  return plain;
}

Table::Table(std::string text, const TableHints& hints)
    : text_(std::move(text)), start_(find_start(text_, hints)) {
  for (int column = 0; column < std::ssize(start_.header); ++column) {
    const std::string& name = start_.header[column];
    // An edge's two ends may have one name, as in "node_id node_id".
    const bool may_repeat = name.empty() || (column == 1 && !hints.usually_has_header);
    if (!by_name_.try_emplace(name, column).second && !may_repeat)
      fail("its header has two columns named {}", in_quotes(name));
    by_plain_name_.try_emplace(plain_name(name), column);
  }
  read_rows(hints);
}

void Table::read_rows(const TableHints& hints) {
  const size_t width = start_.width;
  reserve_huge(cells_,
               std::min<size_t>((std::ranges::count(text_, '\n') + 1) * width, text_.size() + 1));
  const auto is_named = [](const std::string& name, const RawCell& cell) {
    return name == cell.text;
  };
  for (Records records(text_, start_.delimiter, start_.first_row); records.next();) {
    const std::vector<RawCell>& cells = records.cells();
    if (records.is_comment() || (records.is_marked() && !is_marked_data(records, width, hints)))
      continue;
    const auto is_filled = [](const RawCell& cell) { return !cell.text.empty(); };
    if (cells.size() < width || std::any_of(cells.begin() + width, cells.end(), is_filled)) {
      fail("line {}, column {}: the row has {} cells, but {} {}", line_of(text_, records.start()),
           std::min(cells.size(), width) + 1, cells.size(),
           has_header() ? "the header has" : "the others have", width);
    }
    // Files that were joined repeat their header.
    if (has_header() &&
        std::equal(start_.header.begin(), start_.header.end(), cells.begin(), is_named) &&
        !(hints.is_id && hints.is_id(cells.front().text))) {
      continue;
    }
    if (rows_ == 0 && has_header() && hints.version > 1 && is_a_rule(cells)) continue;
    for (size_t column = 0; column < width; ++column) {
      const size_t position = cells[column].text.data() - text_.data();
      size_t length = cells[column].text.size();
      if (length > kLongestCell)
        fail("line {}, column {}: the cell is over 16 MiB long", line_of(text_, position),
             column + 1);
      if (cells[column].has_doubled_quotes) {
        const std::string value = cells[column].value();
        std::fill(std::ranges::copy(value, &text_[position]).out, &text_[position + length], ' ');
        length = value.size();
      }
      cells_.push_back(position << kLengthBits | length);
    }
    ++rows_;
  }
}

void Table::keep_rows(const std::vector<bool>& keep) {
  const int64_t width = columns();
  int64_t kept = 0;
  for (int64_t row = 0; row < rows_; ++row) {
    if (!keep[row]) continue;
    if (kept < row) std::copy_n(&cells_[row * width], width, &cells_[kept * width]);
    ++kept;
  }
  rows_ = kept;
  cells_.resize(kept * width);
}

std::string Table::name(int column) const {
  return has_header() && !start_.header[column].empty() ? start_.header[column]
                                                        : std::to_string(column + 1);
}

bool Table::is_row_index(int column) const {
  if (!has_header()) return false;
  return (column == 0 && plain_name(start_.header[0]).empty()) ||
         (start_.header[column].starts_with("Unnamed: ") && column < 3);
}

bool Table::is_void(int column) const {
  if (has_header() && !start_.header[column].empty()) return false;
  for (int64_t row = 0; row < rows_; ++row) {
    if (!cell(row, column).empty()) return false;
  }
  return true;
}

std::optional<int> Table::find(std::string_view name) const {
  if (const auto same = by_name_.find(std::string(name)); same != by_name_.end())
    return same->second;
  if (const std::string plain = plain_name(name); !plain.empty() && !name.starts_with('-')) {
    if (const auto column = find_usual({plain})) return column;
  }
  const int64_t number = whole_number(name).value_or(0);
  if (number >= 1 && number <= columns()) return number - 1;
  return std::nullopt;
}

int Table::require(std::string_view name, std::string_view purpose) const {
  if (const auto column = find(name)) return *column;
  constexpr int kMostListed = 12;
  std::vector<std::string> names;
  for (int column = 0; column < columns(); ++column) {
    const bool is_listed = column < kMostListed / 2 || column >= columns() - kMostListed / 2;
    if (is_listed || column == kMostListed / 2)
      names.push_back(is_listed ? in_quotes(this->name(column)) : "...");
  }
  fail("it has no column {} for {}; {} {}", in_quotes(name), purpose,
       has_header() ? "its columns are" : "it has no header, so its columns are",
       comma_separated(names));
}

bool Table::is_among(int column, const std::vector<std::string>& names) const {
  return std::ranges::any_of(names,
                             [&](const std::string& given) { return find(given) == column; });
}

std::optional<int> Table::find_usual(const std::vector<std::string_view>& names) const {
  for (const std::string_view name : names) {
    if (const auto same = by_plain_name_.find(std::string(name)); same != by_plain_name_.end())
      return same->second;
  }
  return std::nullopt;
}

int64_t Table::line(int64_t row) const {
  return line_of(text_, cell(row, 0).data() - text_.data());
}

void Table::fail_at(int64_t row, int column, std::string_view cause) const {
  fail("line {}, column {}{}: {}", line(row), column + 1,
       has_header() ? fmt::format(" ({})", in_quotes(name(column))) : "", cause);
}

}  // namespace edgefuse::detail
