#include <algorithm>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/edge_header.h>
#include <edgefuse/datasets/text/records.h>

namespace edgefuse::detail {
namespace {

bool has_a_digit(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos;
}

std::string without_digits(std::string_view cell) {
  std::string rest(cell);
  std::erase_if(rest, [](char letter) { return letter >= '0' && letter <= '9'; });
  return rest;
}

}  // namespace

bool heads_edges(std::string_view text, char delimiter, size_t start, const TableHints& hints) {
  Records records(text, delimiter, start);
  records.next();
  Row first;
  for (const RawCell& cell : records.cells()) first.push_back(cell.value());
  // Ids such as "u7" or hashes have a form, which a header does not share.
  bool are_all_numbered = true, are_all_as_long = true, shares_a_stem = false;
  while (records.next()) {
    const std::vector<RawCell>& cells = records.cells();
    if (records.is_comment() || cells.size() < 2) continue;
    if (cells[0].text == first[0] && cells[1].text == first[1] && hints.has_likely_names(first))
      continue;
    for (const int end : {0, 1}) {
      const std::string_view id = cells[end].text;
      if (id == first[0] || id == first[1]) return false;
      are_all_numbered = are_all_numbered && has_a_digit(id);
      are_all_as_long = are_all_as_long && id.size() == first[end].size();
      shares_a_stem = shares_a_stem ||
                      (has_a_digit(first[end]) && without_digits(id) == without_digits(first[end]));
    }
  }
  if (hints.has_likely_names(first)) return true;
  if (has_a_digit(first[0]) && has_a_digit(first[1]) &&
      (shares_a_stem || (are_all_numbered && are_all_as_long)))
    return false;
  if (are_all_numbered && !has_a_digit(first[0]) && !has_a_digit(first[1])) return true;
  fail(
      "line {} could be a header or an edge, as {} and {} are never named again: say which with "
      "--edge-header on or --edge-header off",
      line_of(text, start), in_quotes(first[0]), in_quotes(first[1]));
}

}  // namespace edgefuse::detail
