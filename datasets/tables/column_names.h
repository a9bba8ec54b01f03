#pragma once

// What a column's name says of it. Names are read word by word, so that "from_account",
// "FromAccount" and "from account" say the same.

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgefuse::detail {

/// In lower case. A word ends at punctuation, before a capital, and between letters and digits.
std::vector<std::string> words_of(std::string_view name);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);
bool has_a_word(std::string_view name, std::initializer_list<std::string_view> words);

/// As "customer_id", "txId1" and ":START_ID(Person)" do.
bool names_an_id(std::string_view name);

/// The plain names that mean an edge's source (0) or target (1) whatever the column holds.
const std::vector<std::string_view>& usual_end_names(int end);

/// 0 if a word of the name means a source, as in "from_account", and 1 for a target.
std::optional<int> end_named(std::string_view name);

/// Whether the names of an edge's two ends mean one kind of node, as "from_user" and "to_user" do,
/// or two, as "userId" and "movieId" do.
enum class NodeKinds { One, Open, Two };
NodeKinds kinds_named(std::string_view source, std::string_view target);

}  // namespace edgefuse::detail
