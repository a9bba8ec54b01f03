#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/edge_header.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/records.h>
#include <edgefuse/datasets/text/table_header.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kSampledLines = 100;
constexpr size_t kMostTitles = 20;

bool is_number(const std::string& cell) { return read_number(cell).is_number(); }

struct Line {
  explicit Line(const Records& records) : start(records.start()) {
    for (const RawCell& cell : records.cells()) {
      cells.push_back(cell.value());
      if (cell.text.empty()) continue;
      ++filled;
      used = cells.size();
    }
  }

  Row cells;
  size_t start;
  size_t filled = 0;
  size_t used = 0;  ///< Up to the last that is filled.
};

class Finder {
 public:
  Finder(std::string_view text, const TableHints& hints) : text_(text), hints_(hints) {
    size_t from = 0;
    // Excel's way to name the delimiter.
    if (lowercase(text.substr(0, 4)) == "sep=" && text.find_first_of("\r\n") == 5) {
      start_.delimiter = text[4];
      from = 5;
    } else {
      start_.delimiter = find_delimiter(text);
    }
    sample_lines(from);
    if (from == 0 && start_.delimiter == kBlanks && is_a_column_of_phrases()) {
      start_.delimiter = ',';
      sample_lines(from);
    }
    std::map<size_t, size_t> sizes;
    for (const Line& line : lines_) {
      if (line.filled > 1) ++sizes[line.cells.size()];
    }
    size_t most = 0;
    for (const auto& [size, count] : sizes) {
      if (count < most) continue;
      most = count;
      usual_size_ = size;
    }
    for (const Line& line : lines_) {
      if (line.cells.size() == usual_size_) usual_used_ = std::max(usual_used_, line.used);
    }
  }

  TableStart run() {
    start_.first_row = text_.size();
    if (lines_.empty()) return start_;
    size_t first = 0;
    while (first + 1 < lines_.size() && first < kMostTitles && is_title(lines_[first])) ++first;
    const std::optional<size_t> named =
        hints_.header == false ? std::nullopt : line_with_known_names(first);
    first = named.value_or(first);
    if (first > 0) {
      start_.note = fmt::format("taking what stands above line {} for a title, from {} on",
                                line_of(text_, lines_[first].start), in_quotes(lines_[0].cells[0]));
    }
    start_.width = usual_size_;
    if (!named && hints_.header != false && read_commented_header()) {
      start_.first_row = lines_[first].start;
    } else if (named || (hints_.header ? *hints_.header : looks_like_a_header(first))) {
      take_header(first);
    } else {
      start_.first_row = lines_[first].start;
    }
    return start_;
  }

 private:
  void sample_lines(size_t from) {
    lines_.clear();
    for (Records records(text_, start_.delimiter, from);
         lines_.size() < kSampledLines && records.next();) {
      if (!records.is_comment()) {
        lines_.emplace_back(records);
      } else if (lines_.empty()) {
        if (!last_comment_)
          start_.comment = text_.substr(
              records.start(), text_.find_first_of("\r\n", records.start()) - records.start());
        last_comment_ = records.start();
      }
    }
  }

  // Names such as "Ann Lee" split evenly at blanks, but the header above them does not.
  bool is_a_column_of_phrases() const {
    if (lines_.empty() || hints_.header == false) return false;
    const Row& first = lines_.front().cells;
    if (hints_.has_known_names({fmt::format("{}", fmt::join(first, " "))})) return true;
    return first.size() == 1 && hints_.usually_has_header &&
           std::ranges::none_of(lines_, [&](const Line& line) {
             return hints_.has_known_names(line.cells) ||
                    std::ranges::any_of(line.cells, is_number);
           });
  }

  bool is_id(const std::string& cell) const { return hints_.is_id && hints_.is_id(cell); }
  // With no list of nodes, an id shows itself by turning up at an edge's other end.
  bool is_an_edge(const Line& line) const {
    if (line.cells.size() < 2 || hints_.usually_has_header) return false;
    if (hints_.is_id) return is_id(line.cells[0]) && is_id(line.cells[1]);
    return !line.cells[0].empty() && !is_number(line.cells[0]) &&
           std::ranges::any_of(lines_, [&](const Line& other) {
             return (&other != &line || hints_.version == 1) && other.cells.size() > 1 &&
                    other.cells[1] == line.cells[0];
           });
  }

  bool is_title(const Line& line) const {
    const bool fits = line.filled >= std::min<size_t>(2, usual_used_) &&
                      line.cells.size() >= usual_used_ && line.used <= usual_size_;
    return !fits && !is_number(line.cells[0]) && !is_id(line.cells[0]);
  }

  // A title may have the table's own number of cells, or a known name among its words.
  std::optional<size_t> line_with_known_names(size_t first) const {
    std::optional<size_t> misfit;
    for (size_t i = 0; i < std::min(lines_.size(), first + 5); ++i) {
      const Line& line = lines_[i];
      if (is_an_edge(line)) break;
      if (hints_.has_known_names(line.cells)) {
        if (line.used <= usual_size_ && line.cells.size() >= usual_used_) return i;
        // Between blanks, a sentence has many cells, and may well say "from" and "to".
        if (start_.delimiter != kBlanks || line.used <= usual_size_ + 1) misfit = i;
      } else if (i >= first && (is_number(line.cells[0]) || misfit)) {
        break;
      }
    }
    return misfit;
  }

  // As SNAP and numpy.savetxt write it.
  bool read_commented_header() {
    if (!last_comment_) return false;
    Records records(text_, start_.delimiter,
                    std::min(text_.find_first_not_of("#%/", *last_comment_), text_.size()));
    if (!records.next()) return false;
    const Line line(records);
    if (line.start >= lines_.front().start || line.cells.size() != usual_size_ ||
        !hints_.has_known_names(line.cells))
      return false;
    start_.header = line.cells;
    return true;
  }

  bool looks_like_a_header(size_t first) {
    const Row& cells = lines_[first].cells;
    if (is_an_edge(lines_[first])) return false;
    // As pandas names its index, and columns that it has no names for.
    const bool is_unlike_the_next =
        first + 1 < lines_.size() && !whole_number(lines_[first + 1].cells[0]);
    bool counts_columns =
        cells.size() > 1 && (is_unlike_the_next || (hints_.usually_has_header && cells.size() > 2));
    for (size_t i = 0; i < cells.size(); ++i)
      counts_columns = counts_columns && cells[i] == std::to_string(i);
    if (cells[0].empty() || counts_columns) return true;

    bool recurs = false;
    for (size_t column = 0; column < cells.size(); ++column) {
      size_t numbers = 0;
      size_t texts = 0;
      for (size_t i = first + 1; i < lines_.size(); ++i) {
        if (column >= lines_[i].cells.size() || means_missing(lines_[i].cells[column])) continue;
        ++(is_number(lines_[i].cells[column]) ? numbers : texts);
        recurs = recurs || lines_[i].cells[column] == cells[column];
      }
      const bool is_text = !is_number(cells[column]) && !means_missing(cells[column]);
      if (is_text && numbers > texts && !is_id(cells[0])) return noted_header(first);
    }
    if (recurs || std::ranges::any_of(cells, is_number)) return false;
    if (!hints_.is_id && !hints_.usually_has_header && hints_.version > 1 && cells.size() > 1 &&
        first + 1 < lines_.size())
      return heads_edges(text_, start_.delimiter, lines_[first].start, hints_);
    const bool names_no_node =
        hints_.is_id && !is_id(cells[0]) && (cells.size() < 2 || !is_id(cells[1]));
    return (hints_.usually_has_header || names_no_node) && noted_header(first);
  }

  bool noted_header(size_t first) {
    if (start_.note.empty() && !hints_.has_likely_names(lines_[first].cells)) {
      start_.note = fmt::format(
          "taking line {} for the header, though it has none of the usual names; --node-header or "
          "--edge-header settles it",
          line_of(text_, lines_[first].start));
    }
    return true;
  }

  void take_header(size_t first) {
    const Line& line = lines_[first];
    start_.header = line.cells;
    // R's write.table quotes its header, and leaves the column of row names out of it.
    if (line.cells.size() + 1 == usual_used_ && text_[line.start] == '"' &&
        start_.delimiter == kBlanks) {
      start_.header.insert(start_.header.begin(), std::string());
    } else {
      start_.header.resize(std::clamp(usual_used_, line.used, line.cells.size()));
    }
    start_.width = start_.header.size();
    if (first + 1 < lines_.size()) start_.first_row = lines_[first + 1].start;
  }

  std::string_view text_;
  const TableHints& hints_;
  std::vector<Line> lines_;
  std::optional<size_t> last_comment_;
  size_t usual_size_ = 1;
  size_t usual_used_ = 1;
  TableStart start_;
};

}  // namespace

TableStart find_start(std::string_view text, const TableHints& hints) {
  return Finder(text, hints).run();
}

}  // namespace edgefuse::detail
