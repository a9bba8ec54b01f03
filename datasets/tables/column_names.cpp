#include <algorithm>
#include <array>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/text/table.h>

namespace edgefuse::detail {
namespace {

enum class Glyph { Lower, Upper, Digit, Other };

Glyph glyph_of(unsigned char letter) {
  if (letter >= 'A' && letter <= 'Z') return Glyph::Upper;
  if (letter >= '0' && letter <= '9') return Glyph::Digit;
  return (letter >= 'a' && letter <= 'z') || letter >= 0x80 ? Glyph::Lower : Glyph::Other;
}

std::optional<int> end_of_word(std::string_view word) {
  if (is_one_of(word, {"source", "src", "from", "start", "origin", "sender", "head", "subject",
                       "citing", "follower"}))
    return 0;
  if (is_one_of(word, {"target", "tgt", "dst", "dest", "destination", "to", "end", "recipient",
                       "receiver", "tail", "object", "cited", "followee"}))
    return 1;
  return std::nullopt;
}

// The words that say what kind of thing a column names: "user" of "from_user_id_1".
std::vector<std::string> nouns_of(std::string_view name) {
  std::vector<std::string> nouns;
  for (std::string word : words_of(name)) {
    if (word.size() > 4 && word.ends_with("id")) word.resize(word.size() - 2);
    if (word.size() > 1 && glyph_of(word[0]) != Glyph::Digit && !end_of_word(word) &&
        !is_one_of(word, {"id", "ids", "idx", "index", "key", "no", "number", "name", "code",
                          "node", "vertex"}))
      nouns.push_back(std::move(word));
  }
  return nouns;
}

bool has_a_noun(const std::vector<std::string>& nouns,
                std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(nouns,
                             [&](const std::string& noun) { return is_one_of(noun, words); });
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  Glyph last = Glyph::Other;
  for (const char letter : name) {
    const Glyph glyph = glyph_of(letter);
    const bool goes_on = glyph == last || (last == Glyph::Upper && glyph == Glyph::Lower);
    if (glyph != Glyph::Other) (goes_on ? words.back() : words.emplace_back()) += letter;
    last = glyph;
  }
  for (std::string& word : words) word = lowercase(word);
  return words;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool has_a_word(std::string_view name, std::initializer_list<std::string_view> words) {
  return has_a_noun(words_of(name), words);
}

bool names_an_id(std::string_view name) {
  // "id_count" is a quantity, and Neo4j names the kind of node in brackets.
  std::vector<std::string> words = words_of(name.substr(0, name.find('(')));
  while (!words.empty() && (words.back().size() == 1 || glyph_of(words.back()[0]) == Glyph::Digit))
    words.pop_back();
  return !words.empty() && is_one_of(words.back(), {"id", "uid", "uuid", "guid"});
}

const std::vector<std::string_view>& usual_end_names(int end) {
  static const std::array<std::vector<std::string_view>, 2> names{
      {{"source", "src", "from", "sourceid", "srcid", "fromid", "fromnodeid", "sourcenode",
        "fromnode", "startid", "node1", "id1", "citing", "origin", "sender", "follower"},
       {"target", "dst", "to", "destination", "dest", "tgt", "targetid", "dstid", "toid",
        "tonodeid", "targetnode", "tonode", "endid", "node2", "id2", "cited", "recipient",
        "receiver", "followee"}}};
  return names[end];
}

std::optional<int> end_named(std::string_view name) {
  for (const int end : {0, 1}) {
    if (std::ranges::count(usual_end_names(end), plain_name(name)) > 0) return end;
  }
  for (const std::string& word : words_of(name)) {
    if (const std::optional<int> end = end_of_word(word)) return end;
  }
  return std::nullopt;
}

NodeKinds kinds_named(std::string_view source, std::string_view target) {
  const std::array nouns{nouns_of(source), nouns_of(target)};
  const auto is_a_role = [](const std::vector<std::string>& words) {
    return words.empty() ||
           has_a_noun({words.back()}, {"friend", "neighbor", "neighbour", "parent", "child",
                                       "manager", "payer", "caller", "row", "left", "fromnode"});
  };
  if (is_a_role(nouns[0]) || is_a_role(nouns[1]) || nouns[0].back() == nouns[1].back())
    return NodeKinds::One;
  for (const int people : {0, 1}) {
    if (has_a_noun({nouns[people].back()}, {"user", "customer", "client", "person", "member",
                                            "visitor", "author", "actor", "student", "patient"}) &&
        has_a_noun(nouns[1 - people],
                   {"item", "product", "movie", "film", "book", "song", "track", "video", "game",
                    "article", "paper", "post", "business", "course", "tag"}))
      return NodeKinds::Two;
  }
  return NodeKinds::Open;
}

}  // namespace edgefuse::detail
