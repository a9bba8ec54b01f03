#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/ranges.h>

#include <edgefuse/compile/codegen/assemble.h>
#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/compile/tune/autotune.h>
#include <edgefuse/compile/tune/time_step.h>
#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail {
namespace {

constexpr int kRounds = 3;
// A smaller gain may be noise.
constexpr double kLeastGain = 1.03;

// What can be chosen for a launch: schedule for a kernel, or an algorithm for a matmul.
struct Choice {
  loop::Schedule schedule;
  int algorithm = 0;

  auto operator<=>(const Choice&) const = default;
};

template <class C>
auto fields_of(C& choice) {
  auto& k = choice.schedule;
  return std::tie(k.channels_a_lane, k.slice, k.edges_at_once, k.edges_a_set, k.resident_blocks,
                  k.prefetches, k.interleaves, choice.algorithm);
}

std::string choices_text(const std::vector<Choice>& choices) {
  std::string text;
  for (const Choice& choice : choices)
    text += fmt::format("{}\n", fmt::join(fields_of(choice), " "));
  return text;
}

bool is_tunable(const Dataflow& flow, const Launch& launch) {
  const auto varies = [&](Value value) {
    return flow[value].rows().varies() || flow[value].is(prim::kCount);
  };
  if (launch.members.empty() || std::ranges::any_of(launch.reads, varies) ||
      std::ranges::any_of(launch.writes, varies))
    return false;
  if (!launch.body) return flow[launch.members[0]].is(prim::kMatmul);
  const loop::Body& body = *launch.body;
  return !body.space.rows.varies() && (!body.sweep || flow.is_constant(body.sweep->row_pointers)) &&
         std::ranges::all_of(body.instructions, [&](const loop::Instruction& load) {
           return load.code != loop::Code::Load || load.size == 0 || flow.is_constant(load.buffer);
         });
}

class Search {
 public:
  Search(const Dataflow& flow, const Launches& launches, Device device, const Target& target)
      : flow_(flow),
        launches_(launches),
        device_(device),
        target_(target),
        tried_(launches.in_order.size()) {}

  // Each round tries the neighbours of the best so far. All its kernels are built together.
  std::vector<Choice> run(std::vector<Choice> best) {
    for (int round = 0; round < kRounds; ++round) {
      std::vector<Trial> trials;
      for (size_t launch = 0; launch < best.size(); ++launch) {
        for (const Choice& choice : around(launches_.in_order[launch], best[launch])) {
          if (tried_[launch].try_emplace(choice).second) trials.push_back({launch, choice});
        }
      }
      time(trials);
      for (size_t launch = 0; launch < best.size(); ++launch) {
        const auto& times = tried_[launch];
        const auto fastest =
            std::ranges::min_element(times, {}, [](const auto& entry) { return entry.second; });
        if (!times.empty() && fastest->second * kLeastGain < times.at(best[launch]))
          best[launch] = fastest->first;
      }
    }
    return best;
  }

  const std::string& log() const { return log_; }

 private:
  struct Trial {
    size_t launch;
    Choice choice;
  };

  std::vector<Choice> around(const Launch& launch, const Choice& centre) const {
    if (!is_tunable(flow_, launch)) return {};
    std::vector<Choice> all{centre};
    if (launch.body) {
      for (const loop::Schedule& schedule : neighbours(*launch.body, centre.schedule, target_))
        all.push_back({schedule});
    }
    for (int i = 0; !launch.body && device_.is_cuda() && i < kMatmulAlgorithms; ++i)
      all.push_back({{}, i});
    return all.size() > 1 ? all : std::vector<Choice>{};
  }

  void time(const std::vector<Trial>& trials) {
    Dataflow flow = flow_;
    // Either would add steps, and each trial must be the step of its own number.
    flow.updates.clear();
    flow.feeds.clear();

    Launches candidates{.fuses_horizontally = false};
    for (const auto& [number, choice] : trials) {
      Launch& launch = candidates.in_order.emplace_back(launches_.in_order[number]);
      if (launch.body) launch.body->schedule = choice.schedule;
    }
    plan_walks(flow, candidates, target_);
    candidates.stages.assign(flow.size(), Stage::Call);
    Dump no_dump("");
    const Program program = assemble(flow, candidates, device_, target_, no_dump);
    for (size_t i = 0; i < trials.size(); ++i) {
      const auto& [number, choice] = trials[i];
      Step step = program.steps[i];
      if (!step.calls.empty()) step.calls[0].attributes.algorithm = choice.algorithm;
      const double seconds = tried_[number][choice] = time_step(program, step);
      log_ += fmt::format("{} {} {}: {} {:.2f} us\n", number + 1, step.name,
                          to_string(program.buffers[step.writes.front()].type), fields_of(choice),
                          seconds * 1e6);
    }
  }

  const Dataflow& flow_;
  const Launches& launches_;
  Device device_;
  const Target& target_;
  std::vector<std::map<Choice, double>> tried_;
  std::string log_;
};

}  // namespace

void autotune(Dataflow& flow, Launches& launches, Device device, const Target& target,
              const ExampleCall& example, Dump& dump) {
  std::vector<Choice> choices;
  choices.reserve(launches.in_order.size());
  for (const Launch& launch : launches.in_order)
    choices.push_back({launch.body ? launch.body->schedule : loop::Schedule{}});

  const auto search = [&](const std::filesystem::path& /*question*/) {
    Dataflow one_call = flow;
    Launches its_launches = launches;
    specialise(one_call, its_launches, example);
    for (Launch& launch : its_launches.in_order) {
      // Early stages seldom run, and an algorithm's number means another at each size.
      if (launches.stages[launch.members[0]] != Stage::Call ||
          (!launch.body && !is_tunable(flow, launch)))
        launch.members.clear();
    }
    Search searcher(one_call, its_launches, device, target);
    const std::string found = choices_text(searcher.run(choices));
    if (dump.wanted()) dump.write("tuning.txt", searcher.log());
    return found + '\n';
  };
  const std::string recipe =
      fmt::format("{}, precision {}", device.description(), static_cast<int>(precision()));
  std::istringstream record(
      cached_binary(to_text(flow) + choices_text(choices), ".tuning", recipe, search).bytes);

  for (size_t i = 0; i < choices.size(); ++i) {
    std::apply([&](auto&... fields) { (record >> ... >> fields); }, fields_of(choices[i]));
    Launch& launch = launches.in_order[i];
    if (launch.body) launch.body->schedule = choices[i].schedule;
    if (!launch.body) flow.nodes[launch.members[0]].attributes.algorithm = choices[i].algorithm;
  }
}

}  // namespace edgefuse::detail
