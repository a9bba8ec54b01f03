#include <algorithm>
#include <cctype>
#include <optional>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/products.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace {

// The dimensions that "..." stands for are labelled 1, 2, ... from the last, which no letter is.
bool is_from_an_ellipsis(char label) { return label < 'A'; }

bool has_label(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

std::string labels_where(std::string labels, const auto& test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

struct Labelled {
  const Size& size(char label) const { return detail::dims_of(x)[labels.find(label)]; }

  /// With a size of 1 for each of `wanted` that it lacks.
  Tensor in_order(const std::string& wanted) const {
    Shape order;
    detail::Dims shape;
    for (const char label : wanted) {
      if (has_label(labels, label)) order.push_back(static_cast<int64_t>(labels.find(label)));
      shape.push_back(has_label(labels, label) ? size(label) : 1);
    }
    return detail::reshaped(x.permute(order), shape);
  }

  Tensor x;
  std::string labels;
};

std::string spelled_out(const std::string& word, int64_t ellipsis_dims) {
  const size_t dots = word.find("...");
  std::string labels = dots == std::string::npos ? word : std::string(word).erase(dots, 3);
  if (!std::ranges::all_of(labels, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    fail("einsum: '{}' may hold only letters, and one ellipsis", word);
  for (char label = 1; dots != std::string::npos && label <= ellipsis_dims; ++label)
    labels.insert(dots, 1, label);
  return labels;
}

std::string output_labels(const std::optional<std::string>& word, std::string used) {
  const std::string broadcast = labels_where(used, is_from_an_ellipsis);
  std::ranges::sort(used);
  const auto is_free = [&](char label) {
    return !is_from_an_ellipsis(label) && std::ranges::count(used, label) == 1;
  };
  std::string output = spelled_out(word.value_or("..." + labels_where(used, is_free)),
                                   broadcast.empty() ? 0 : std::ranges::max(broadcast));
  for (const char label : output) {
    if (!has_label(used, label) || std::ranges::count(output, label) > 1)
      fail("einsum: the output's '{}' is repeated, or is in no operand", label);
  }
  return output;
}

Labelled diagonal_of(Labelled term) {
  for (int64_t dim = term.x.dim() - 1; dim > 0; --dim) {
    const auto first = static_cast<int64_t>(term.labels.find(term.labels[dim]));
    if (first == dim) continue;
    if (!detail::same_size(detail::dims_of(term.x)[first], detail::dims_of(term.x)[dim]))
      fail("einsum: '{}' stands for two sizes of {}", term.labels[dim],
           to_string(detail::dims_of(term.x)));
    term.x = where(eq(detail::positions_along(term.x, first), detail::positions_along(term.x, dim)),
                   term.x, 0)
                 .sum(dim);
    term.labels.erase(dim, 1);
  }
  return term;
}

Labelled summed_to(Labelled term, const std::string& kept) {
  for (int64_t dim = term.x.dim() - 1; dim >= 0; --dim) {
    if (has_label(kept, term.labels[dim])) continue;
    term.x = term.x.sum(dim);
    term.labels.erase(dim, 1);
  }
  return term;
}

// A matmul only where each side has dimensions of its own. Otherwise the product is no larger than
// an operand, and fuses with its sum.
Labelled contracted(const Labelled& a, const Labelled& b, const std::string& needed) {
  const std::string left =
      labels_where(a.labels, [&](char label) { return !has_label(b.labels, label); });
  const std::string right =
      labels_where(b.labels, [&](char label) { return !has_label(a.labels, label); });
  const std::string both =
      labels_where(a.labels, [&](char label) { return has_label(b.labels, label); });
  const std::string batch =
      labels_where(both, [&](char label) { return has_label(needed, label); });
  const std::string inner =
      labels_where(both, [&](char label) { return !has_label(needed, label); });
  bool broadcasts = false;
  for (const char label : both) {
    const Size &ours = a.size(label), &theirs = b.size(label);
    if (ours != theirs) detail::broadcast_shapes("einsum", {ours}, {theirs});
    broadcasts = broadcasts || ours != theirs;
  }
  if (left.empty() || right.empty() || inner.empty() || broadcasts || !is_floating(a.x.dtype())) {
    const std::string every = a.labels + right;
    return summed_to({a.in_order(every) * b.in_order(every), every}, needed);
  }
  const auto matrices = [&](const Labelled& term, const std::string& rows,
                            const std::string& columns) {
    const Tensor x = term.in_order(batch + rows + columns);
    const detail::Dims& shape = detail::dims_of(x);
    const int64_t first = std::ssize(batch), middle = first + std::ssize(rows);
    detail::Dims merged(shape.begin(), shape.begin() + first);
    merged.insert(merged.end(), {shape.extent(first, middle), shape.extent(middle, x.dim())});
    return detail::reshaped(x, merged);
  };
  detail::Dims shape;
  for (const char label : batch + left) shape.push_back(a.size(label));
  for (const char label : right) shape.push_back(b.size(label));
  return {detail::reshaped(matmul(matrices(a, left, inner), matrices(b, inner, right)), shape),
          batch + left + right};
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  if (std::ranges::count(inputs, ',') + 1 != std::ssize(operands))
    fail("einsum: '{}' is not an equation for {} operands", equation, operands.size());
  std::vector<Labelled> terms;
  std::string used;
  DType dtype = DType::Bool;
  for (const Tensor& operand : operands) dtype = promote_types(dtype, operand.dtype());
  for (size_t begin = 0; const Tensor& operand : operands) {
    const std::string word = inputs.substr(begin, inputs.find(',', begin) - begin);
    const std::string labels = spelled_out(word, operand.dim() + 3 - std::ssize(word));
    if (std::ssize(labels) != operand.dim())
      fail("einsum: '{}' does not suit the shape {}", word, to_string(detail::dims_of(operand)));
    terms.push_back(diagonal_of({operand.to(dtype), labels}));
    used += labels;
    begin += word.size() + 1;
  }
  const std::string output = output_labels(
      arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), used);
  Labelled result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contracted(summed_to(result, needed + terms[next].labels),
                        summed_to(terms[next], needed + result.labels), needed);
  }
  return summed_to(result, output).in_order(output);
}

Tensor cross(const Tensor& a, const Tensor& b, int64_t dim) {
  if (a.dim() != b.dim() || a.size(dim) != 3 || b.size(dim) != 3)
    fail("cross: dimension {} must be of size 3 in both, but the shapes are {} and {}", dim,
         to_string(detail::dims_of(a)), to_string(detail::dims_of(b)));
  const auto part = [&](int64_t i, int64_t j) {
    return a.select(dim, i) * b.select(dim, j) - a.select(dim, j) * b.select(dim, i);
  };
  return stack({part(1, 2), part(2, 0), part(0, 1)}, dim);
}

}  // namespace edgefuse
