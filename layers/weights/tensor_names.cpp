#include <algorithm>
#include <charconv>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/weights/tensor_names.h>

namespace edgefuse::detail {
namespace {

// GATConv's one projection and its attention vectors have had these names. A projection that is
// shared is saved under both of its names, or under either.
const Renames kOlderNames{{"lin_src", "lin"},   {"lin_dst", "lin"},   {"lin_l", "lin"},
                          {"lin_r", "lin"},     {"lin_r", "lin_l"},   {"att_l", "att_src"},
                          {"att_r", "att_dst"}, {"lin_l", "lin_src"}, {"lin_r", "lin_dst"}};

std::string_view without_outer_dots(std::string_view text) {
  while (text.starts_with('.')) text.remove_prefix(1);
  while (text.ends_with('.')) text.remove_suffix(1);
  return text;
}

std::string renamed(const std::string& name, std::string_view from, std::string_view to) {
  const std::string dotted = fmt::format(".{}.", name);
  const std::string old_part = fmt::format(".{}.", without_outer_dots(from));
  const size_t at = dotted.find(old_part);
  if (at == std::string::npos) return name;
  to = without_outer_dots(to);
  return std::string(
      without_outer_dots(fmt::format("{}.{}{}{}", dotted.substr(0, at), to, to.empty() ? "" : ".",
                                     dotted.substr(at + old_part.size()))));
}

/// The 1 of "conv1.bias" or "conv_1.bias".
std::optional<int> conv_number(std::string_view name) {
  if (!name.starts_with("conv")) return std::nullopt;
  name.remove_prefix(name.starts_with("conv_") ? 5 : 4);
  name = name.substr(0, name.find('.'));
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() && number >= 0
             ? std::optional(number)
             : std::nullopt;
}

std::vector<std::string> unwrapped_forms(std::string name, const Renames& renames) {
  const auto rename = [&](std::string_view from, std::string_view to) {
    const std::string before = std::exchange(name, renamed(name, from, to));
    return name != before;
  };
  // The first that applies is the only one, so that two names can be swapped.
  for (const auto& [from, to] : renames) {
    if (rename(from, to)) break;
  }
  std::vector<std::string> forms{name};
  while (rename("_orig_mod", "")) forms.push_back(name);
  while (name.starts_with("module.") || name.starts_with("model."))
    forms.push_back(name.erase(0, name.find('.') + 1));
  return forms;
}

}  // namespace

bool same_values(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && ne(a, b).to(DType::Int64).sum().item() == 0;
}

std::vector<NamedTensor> state_of(const Module& model) {
  std::vector<NamedTensor> state = model.named_parameters();
  for (NamedTensor& buffer : model.named_buffers()) state.push_back(std::move(buffer));
  return state;
}

TensorSpellings::TensorSpellings(const TensorMap& tensors, const Renames& renames) {
  int first_conv = 1;
  for (const auto& [name, tensor] : tensors) {
    names_[name] = unwrapped_forms(name, renames);
    if (conv_number(usual(name)) == 0) first_conv = 0;
  }
  for (auto& [name, forms] : names_) {
    const std::string last = forms.back();
    const std::optional<int> number = conv_number(last);
    if (number && last.find('.') != std::string::npos) {
      forms.push_back(fmt::format("convs.{}{}", *number - first_conv, last.substr(last.find('.'))));
    }
  }
}

std::vector<std::string> TensorSpellings::all(const std::string& name) const {
  std::vector<std::string> forms = names_.at(name);
  for (const std::string& form : names_.at(name)) {
    for (const auto& [from, to] : kOlderNames) forms.push_back(renamed(form, from, to));
    // PyTorch's BatchNorm1d, which PyG's BatchNorm wraps.
    forms.push_back(std::string(form).insert(form.rfind('.') + 1, "module."));
  }
  return forms;
}

LoadReport assign_by_name(const std::vector<NamedTensor>& targets, const TensorMap& tensors,
                          const Renames& renames, Load which) {
  const TensorSpellings spellings(tensors, renames);
  TensorMap wanted;
  for (const auto& [name, tensor] : targets) wanted[name] = tensor;
  std::map<std::string, std::string> found;  // By the model's name, the file's.
  std::string problems, unmatched;
  LoadReport report;
  std::string& of_names = which == Load::All ? problems : unmatched;
  for (const auto& [name, tensor] : tensors) {
    const std::vector<std::string> forms = spellings.all(name);
    const auto form =
        std::ranges::find_if(forms, [&](const std::string& one) { return wanted.contains(one); });
    const std::string shown =
        fmt::format("{} {}", valid_utf8(on_one_line(name)), to_string(tensor.shape()));
    if (form == forms.end()) {
      report.extra.push_back(name);
      of_names += fmt::format("\n  extra: {}", shown);
    } else if (const auto [entry, is_first] = found.try_emplace(*form, name);
               !is_first && !same_values(tensor, tensors.at(entry->second))) {
      problems += fmt::format("\n  extra: {}, which differs from {}, while both stand for {}",
                              shown, on_one_line(entry->second), *form);
    } else if (const Shape& shape = wanted[*form].shape(); tensor.shape() != shape) {
      problems += fmt::format("\n  misshapen: {}, where the model has {}", shown, to_string(shape));
    }
  }
  for (const auto& [name, tensor] : targets) {
    if (found.contains(name)) continue;
    report.missing.push_back(name);
    of_names += fmt::format("\n  missing: {} {}", name, to_string(tensor.shape()));
  }
  if (found.empty()) problems += unmatched;
  if (!problems.empty()) fail("its tensors do not fit the model:{}", problems);
  const NoGrad no_grad;
  for (const auto& [name, tensor] : targets) {
    if (found.contains(name)) tensor.assign(tensors.at(found[name]).to(tensor.device()));
  }
  return report;
}

}  // namespace edgefuse::detail
