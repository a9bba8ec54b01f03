#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/edges/end_columns.h>
#include <edgefuse/datasets/tables/edges/endpoints.h>
#include <edgefuse/datasets/tables/edges/sides.h>
#include <edgefuse/datasets/tables/id_column.h>
#include <edgefuse/datasets/text/dates.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr std::array kEndRoles{"source", "target"};

/// A column that could hold ids, with a sample of its values.
struct EndCandidate {
  int column;
  std::string name;
  std::unordered_set<std::string_view> values;
  bool is_text = false;
  bool is_plausible = false;
};
using EndCandidates = std::vector<EndCandidate>;

// Ids are most often those of the table of nodes; or with none, no fractions, dates or dicts.
EndCandidate sample_column(const Table& table, int column, const GraphDraft& draft) {
  constexpr int64_t kRowsToSample = 20'000;
  EndCandidate candidate{column, table.name(column)};
  const bool has_all_nodes =
      draft.nodes && draft.options.columns.unknown_ends == UnknownEnds::Refuse;
  int64_t rows = 0, ids = 0, fractions = 0, texts = 0;
  for (int64_t row = 0; row < table.rows(); row += 1 + table.rows() / kRowsToSample, ++rows) {
    const std::string_view cell = table.cell(row, column);
    if (cell.empty()) continue;
    candidate.values.insert(cell);
    const Reading number = read_number(cell);
    const double value = number.mark() == ',' ? number.with_comma : number.with_point;
    texts += number.is_number() ? 0 : 1;
    fractions += value > std::floor(value) ? 1 : 0;
    const bool is_an_id =
        has_all_nodes ? names_a_node(cell, draft)
                      : number.is_number() ||
                            !(cell.starts_with("{'") || cell == "{}" || is_date(read_date(cell)));
    ids += is_an_id ? 1 : 0;
  }
  candidate.is_text = 2 * texts > rows;
  candidate.is_plausible = 2 * ids > rows && (has_all_nodes || fractions == 0);
  return candidate;
}

/// The share of the two columns' values that both have.
double likeness(const EndCandidate& one, const EndCandidate& other) {
  const auto shared =
      std::ranges::count_if(one.values, [&](auto value) { return other.values.contains(value); });
  return shared == 0 ? 0
                     : static_cast<double>(shared) /
                           static_cast<double>(one.values.size() + other.values.size() - shared);
}

EndCandidates end_candidates(const Columns& columns, const GraphDraft& draft, size_t needed) {
  constexpr size_t kFirstColumns = 12, kMostCandidates = 32;
  const Table& table = columns.table();
  const TableOptions& options = draft.options.columns;
  const std::vector<int> free = columns.free_columns();
  EndCandidates all;
  for (const int column : free) {
    const std::string name = table.name(column);
    const bool has_another_use =
        table.is_among(column, options.ignore) || table.is_among(column, {options.weight}) ||
        std::ranges::count(kWeightNames, plain_name(name)) > 0 ||
        (!names_an_id(name) && has_a_word(name, {"time", "timestamp", "date", "year"}));
    if (has_another_use || all.size() == kMostCandidates ||
        (all.size() >= kFirstColumns && !end_named(name)))
      continue;
    all.push_back(sample_column(table, column, draft));
  }
  // arXiv's ids look like fractions.
  if (!draft.nodes && all.size() > 1 && !all[0].is_plausible && !all[1].is_plausible &&
      !table.has_header())
    all[0].is_plausible = all[1].is_plausible = true;
  std::erase_if(all, [](const EndCandidate& candidate) { return !candidate.is_plausible; });
  if (all.size() >= needed) return all;
  all.clear();  // Reading the first ones will then name the cell that is wrong.
  for (size_t i = 0; i < needed; ++i) all.push_back({free[i], table.name(free[i])});
  return all;
}

[[noreturn]] void ask_for_ends(const Table& table, const EndCandidates& candidates) {
  std::vector<std::string> names;
  for (const EndCandidate& candidate : candidates)
    names.push_back(table.has_header() ? in_quotes(candidate.name) : candidate.name);
  fail(
      "nothing shows which two of the columns {} are the ends of the edges: name them with "
      "--source and --target",
      comma_separated(names));
}

// "from_account" and "to_account". Of "from_id" and "from_name", the id is meant.
std::optional<std::array<int, 2>> ends_by_names(const Table& table,
                                                const EndCandidates& candidates) {
  std::array<std::vector<size_t>, 2> named;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (const std::optional<int> end = end_named(candidates[i].name)) named[*end].push_back(i);
  }
  if (named[0].empty() || named[1].empty()) return std::nullopt;
  const auto is_no_id = [&](size_t i) { return !names_an_id(candidates[i].name); };
  for (std::vector<size_t>& end : named) {
    if (end.size() > 1) std::erase_if(end, is_no_id);
    if (end.size() != 1) ask_for_ends(table, candidates);
  }
  // After "caller" and "callee", "from_city" and "to_city" may only describe the edge.
  const size_t first = std::min(named[0][0], named[1][0]);
  for (size_t i = 1; i < first && is_no_id(first); ++i) {
    if (likeness(candidates[i - 1], candidates[i]) > 0 ||
        kinds_named(candidates[i - 1].name, candidates[i].name) != NodeKinds::Open)
      ask_for_ends(table, candidates);
  }
  return std::array{candidates[named[0][0]].column, candidates[named[1][0]].column};
}

// They are the first two, unless values or names speak for another column.
std::array<int, 2> ends_by_values(const Table& table, EndCandidates candidates) {
  constexpr size_t kValuesBeyondChance = 10;
  const auto is_an_id = [&](size_t i) { return names_an_id(candidates[i].name); };
  // The edge's own id, as in order_id, user_id, item_id.
  const bool numbers_edges = table.has_header() && table.rows() > 2 && candidates.size() > 2 &&
                             counts_rows(table, candidates[0].column);
  if (numbers_edges &&
      ((is_an_id(1) && is_an_id(2)) || (candidates[1].is_text && candidates[2].is_text &&
                                        likeness(candidates[1], candidates[2]) > 0)))
    candidates.erase(candidates.begin());
  const EndCandidate &first = candidates[0], &second = candidates[1];
  const NodeKinds kinds = kinds_named(first.name, second.name);
  if (candidates.size() == 2 || kinds == NodeKinds::Two) return {first.column, second.column};

  const double usual = likeness(first, second);
  bool is_open = kinds == NodeKinds::Open && counts_rows(table, first.column) && table.rows() > 2;
  for (size_t i = 2; i < candidates.size(); ++i) {
    const EndCandidate& later = candidates[i];
    for (const EndCandidate* end : {&first, &second}) {
      const double rival = likeness(*end, later);
      if (rival <= 2 * usual) continue;
      // Texts are not shared by chance, as in "ann knows bo". Small numbers are.
      if (later.is_text) return {end->column, later.column};
      is_open = is_open || (rival >= 0.5 &&
                            (table.has_header() || later.values.size() >= kValuesBeyondChance));
    }
    // A relation between the ends has fewer values than they do.
    is_open = is_open || (usual == 0 && second.is_text && later.is_text == first.is_text &&
                          later.values.size() > second.values.size());
    is_open = is_open || (is_an_id(i) && kinds == NodeKinds::Open && !(first.is_text && usual > 0));
    is_open =
        is_open || (usual == 0 && later.is_text && i > 2 && likeness(candidates[i - 1], later) > 0);
  }
  if (is_open) ask_for_ends(table, candidates);
  return {first.column, second.column};
}

std::array<int, 2> guess_both_ends(const Table& table, const EndCandidates& candidates) {
  if (const auto ends = ends_by_names(table, candidates)) return *ends;
  std::array<int, 2> ends = ends_by_values(table, candidates);
  if (end_named(table.name(ends[0])) == 1 || end_named(table.name(ends[1])) == 0)
    std::swap(ends[0], ends[1]);
  return ends;
}

}  // namespace

std::array<int, 2> claim_ends(Columns& columns, const GraphDraft& draft) {
  const Table& table = columns.table();
  const LoadOptions& options = draft.options;
  std::array<std::optional<int>, 2> ends{columns.claim(options.columns.source, {}, "source"),
                                         columns.claim(options.columns.target, {}, "target")};
  if (options.encoding && !ends[0] && !ends[1]) {
    const std::vector<ColumnRole>& roles = options.encoding->edge_roles;
    const std::array same{columns.as_in(roles, "source"), columns.as_in(roles, "target")};
    if (same[0] && same[1])
      return {columns.claim(*same[0], "source"), columns.claim(*same[1], "target")};
  }
  const bool user_named_one = ends[0] || ends[1];
  std::array<std::optional<int>, 2> usual;
  for (const int end : {0, 1}) {
    if (!ends[end])
      ends[end] = usual[end] = columns.claim("", usual_end_names(end), kEndRoles[end]);
  }
  const size_t unnamed = std::ranges::count(ends, std::optional<int>());
  for (const int column : {0, 1, 2, table.find_usual({"id", "edgeid"}).value_or(0)}) {
    const bool numbers_rows =
        column < table.columns() &&
        (table.is_row_index(column) || column == table.find_usual({"id", "edgeid"}));
    if (numbers_rows && columns.is_free(column) && columns.free_columns().size() > unnamed)
      columns.leave_out(column, "as the rows' numbers");
  }
  if (unnamed == 0) return {*ends[0], *ends[1]};
  const std::vector<int> free = columns.free_columns();
  if (free.size() < unnamed)
    fail("line {}: an edge needs two columns, a source and a target",
         table.rows() > 0 ? table.line(0) : 1);

  if (options.version == 1) {  // It took the first columns.
    for (size_t next = 0; std::optional<int>& end : ends) {
      if (!end) end = free[next++];
    }
  } else if (user_named_one) {
    const int end = ends[0] ? 1 : 0;
    const EndCandidates candidates = end_candidates(columns, draft, 1);
    const auto named = std::ranges::find(
        candidates, end, [](const EndCandidate& one) { return end_named(one.name).value_or(-1); });
    ends[end] = (named != candidates.end() ? *named : candidates.front()).column;
  } else {
    // One usual name alone does not decide: "source" may say where the row came from.
    const std::optional<int> lone = std::max(usual[0], usual[1]);
    if (lone) columns.release(*lone);
    const EndCandidates candidates = end_candidates(columns, draft, 2);
    std::array<int, 2> guessed = guess_both_ends(table, candidates);
    order_as_sides(table, guessed, options);
    const auto [source, target] = guessed;
    if (lone && *lone != source && *lone != target &&
        std::ranges::count(candidates, *lone, &EndCandidate::column) > 0)
      ask_for_ends(table, candidates);
    ends = {source, target};
  }
  return {columns.claim(*ends[0], "source"), columns.claim(*ends[1], "target")};
}

}  // namespace edgefuse::detail
