#include <algorithm>
#include <map>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/records.h>

namespace edgefuse::detail {
namespace {

constexpr int kSampledRecords = 100;
constexpr std::string_view kHardSpace = "\u00a0";

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

size_t marker_length(std::string_view text) {
  if (text.starts_with('#') || text.starts_with('%')) return 1;
  return text.starts_with("//") ? 2 : 0;
}

/// How well a delimiter suits a text.
struct Fit {
  int64_t width = 0;  ///< The commonest above 1.
  int64_t even = 0;   ///< Records of that width.
  int64_t records = 0;
  bool commas_are_decimal = true;
};

Fit fit_of(std::string_view text, char delimiter) {
  Fit fit;
  std::map<int64_t, int64_t> widths;
  try {
    for (Records records(text, delimiter); fit.records < kSampledRecords && records.next();) {
      if (records.is_comment()) continue;
      ++fit.records;
      const std::vector<RawCell>& cells = records.cells();
      if (cells.size() > 1) ++widths[std::ssize(cells)];
      for (const RawCell& cell : cells) {
        if (cell.text.find(',') != std::string_view::npos && !read_number(cell.text).is_number())
          fit.commas_are_decimal = false;
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the true reading reports an open quote.
  }
  for (const auto& [width, count] : widths) {
    // Some programs end every line but the header with a delimiter.
    const int64_t even =
        count + (widths.contains(width - 1) ? std::min<int64_t>(1, widths[width - 1]) : 0);
    if (even >= fit.even) {
      fit.width = width;
      fit.even = even;
    }
  }
  return fit;
}

}  // namespace

std::string RawCell::value() const {
  if (!has_doubled_quotes) return std::string(text);
  std::string result;
  for (size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) result += text[i];
  return result;
}

Records::Records(std::string_view text, char delimiter, size_t start)
    : text_(text), delimiter_(delimiter), at_(start) {
  for (const char end : {'\n', '\r', delimiter, delimiter == kBlanks ? '\t' : delimiter})
    ends_a_cell_[static_cast<unsigned char>(end)] = true;
}

bool Records::next() {
  while (at_ < text_.size()) {
    read_record();
    // DOS ends a file with this character.
    const auto is_filled = [](const RawCell& cell) {
      return !cell.text.empty() && cell.text != "\x1a";
    };
    if (std::ranges::any_of(cells_, is_filled)) return true;
  }
  return false;
}

bool Records::is_comment() const {
  const std::string_view first = cells_.front().text;
  const size_t marker = marker_length(first);
  if (marker == 0) return false;
  // A spreadsheet quotes a comment, and pads it with empty cells.
  const auto is_empty = [](const RawCell& cell) { return cell.text.empty(); };
  if (std::all_of(cells_.begin() + 1, cells_.end(), is_empty) &&
      (is_marked_ || first.find(' ') == marker))
    return true;
  return is_marked_ && (first.size() == marker || is_blank(first[marker]) ||
                        marker_length(first.substr(marker)) > 0);
}

void Records::skip_blanks() {
  while (at_ < text_.size() && is_blank(text_[at_]) &&
         (text_[at_] != delimiter_ || delimiter_ == kBlanks))
    ++at_;
}

void Records::read_record() {
  cells_.clear();
  skip_blanks();
  start_ = at_;
  // After "sep=#", a row that begins with # has an empty first cell.
  is_marked_ = marker_length(text_.substr(at_)) > 0 && text_[at_] != delimiter_;
  for (;;) {
    if (at_ == text_.size() || text_[at_] != '"' || !read_quoted()) read_plain();
    skip_blanks();
    if (delimiter_ == kBlanks && !is_marked_ && text_.substr(at_).starts_with("# ")) {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    }
    if (at_line_end()) break;
    if (delimiter_ != kBlanks) ++at_;
    skip_blanks();
  }
  if (at_ < text_.size()) at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
}

// Quotes that do not enclose the whole cell are part of its text.
bool Records::read_quoted() {
  const size_t open = at_;
  size_t close = text_.find('"', open + 1);
  bool doubled = false;
  while (close != std::string_view::npos && text_.substr(close).starts_with("\"\"")) {
    doubled = true;
    close = text_.find('"', close + 2);
  }
  if (close == std::string_view::npos) {
    if (is_marked_) return false;
    fail("line {}, column {}: a quote is opened and never closed", line_of(text_, open),
         cells_.size() + 1);
  }
  at_ = close + 1;
  if (delimiter_ != kBlanks) skip_blanks();
  if (at_ < text_.size() && !ends_a_cell_[static_cast<unsigned char>(text_[at_])]) {
    at_ = open;
    return false;
  }
  cells_.push_back({text_.substr(open + 1, close - open - 1), doubled});
  return true;
}

void Records::read_plain() {
  const size_t first = at_;
  // NetworkX writes an edge's attributes as a dict, which has spaces.
  if (delimiter_ == kBlanks && text_.substr(at_).starts_with("{'")) {
    at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
  }
  size_t end = at_;
  while (end < text_.size() && !ends_a_cell_[static_cast<unsigned char>(text_[end])]) ++end;
  at_ = end;
  std::string_view cell = text_.substr(first, end - first);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  while (cell.ends_with(kHardSpace)) cell.remove_suffix(kHardSpace.size());
  while (cell.starts_with(kHardSpace)) cell.remove_prefix(kHardSpace.size());
  cells_.push_back({cell});
}

int64_t line_of(std::string_view text, size_t position) {
  int64_t line = 1;
  for (size_t i = 0; i < position; ++i)
    line += text[i] == '\n' || (text[i] == '\r' && !text.substr(i).starts_with("\r\n")) ? 1 : 0;
  return line;
}

char find_delimiter(std::string_view text) {
  char best = ',';
  Fit most{.records = 1};
  for (const char delimiter : {'\t', ';', ',', '|', kBlanks}) {
    const Fit fit = fit_of(text, delimiter);
    const int64_t lead = fit.even * most.records - most.even * fit.records;
    // The commas of "1 2 0,5" split it evenly too.
    const bool explains_commas =
        delimiter == kBlanks && best == ',' && fit.commas_are_decimal && fit.width > 2;
    if (fit.even > 0 && (lead > 0 || (lead == 0 && explains_commas))) {
      best = delimiter;
      most = fit;
    }
  }
  // A title's spaces must not split a single column.
  return best == kBlanks && 3 * most.even < most.records ? ',' : best;
}

}  // namespace edgefuse::detail
