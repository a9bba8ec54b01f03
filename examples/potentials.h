#pragma once

// Two interatomic potentials. Each gives every atom's share of the energy.

#include <numbers>
#include <string>
#include <vector>

#include <edgefuse/serving.h>

namespace potentials {

namespace ef = edgefuse;

inline constexpr int64_t kElements = 100, kRadialFunctions = 20;

/// Falls to 0 at the cutoff with no kink, so that energy is kept as neighbours come and go.
inline ef::Tensor envelope(const ef::Tensor& lengths, double cutoff) {
  return (ef::cos(lengths * (std::numbers::pi / cutoff)) + 1) / 2;
}

/// Gaussians at even steps up to the cutoff.
inline ef::Tensor radial_basis(const ef::Tensor& lengths, double cutoff) {
  const ef::Tensor steps = lengths * ((kRadialFunctions - 1) / cutoff) -
                           ef::arange(kRadialFunctions, lengths.device()).to(lengths.dtype());
  return ef::exp(steps * steps / -2);
}

struct TwoLayers : ef::Module {
  TwoLayers(int64_t in, int64_t hidden, int64_t out)
      : first(child<ef::Linear>("first", in, hidden)),
        second(child<ef::Linear>("second", hidden, out)) {}
  ef::Tensor of(const ef::Tensor& x) { return second(ef::silu(first(x))); }

  ef::Linear &first, &second;
};

class Potential : public ef::Module {
 public:
  Potential(int64_t width, double cutoff)
      : cutoff_(cutoff),
        embedding_(child<ef::Embedding>("embedding", kElements, width)),
        readout_(child<TwoLayers>("readout", width, width / 2, 1)) {}

  ef::Tensor energies(const ef::Tensor& elements, const ef::NeighborList& near) {
    const ef::Tensor lengths = ef::norm(near.vectors, 1, true);
    const Bonds bonds{near.graph, near.vectors / lengths, radial_basis(lengths, cutoff_),
                      envelope(lengths, cutoff_)};
    return readout_.of(interact(embedding_(elements), bonds)).squeeze(1);
  }

 protected:
  struct Bonds {
    ef::Graph graph;
    ef::Tensor directions, basis, envelope;
  };

  virtual ef::Tensor interact(ef::Tensor h, const Bonds& bonds) = 0;

 private:
  double cutoff_;
  ef::Embedding& embedding_;
  TwoLayers& readout_;
};

/// Schütt et al., 2017, with SiLU: h_i += update(sum_j (W h_j) * filter(|r_ij|)).
class SchNet : public Potential {
 public:
  SchNet(int64_t width, int64_t blocks, double cutoff) : Potential(width, cutoff) {
    for (int64_t i = 0; i < blocks; ++i) {
      const std::string number = std::to_string(i);
      blocks_.push_back({&child<ef::Linear>("in." + number, width, width),
                         &child<TwoLayers>("filter." + number, kRadialFunctions, width, width),
                         &child<TwoLayers>("update." + number, width, width, width)});
    }
  }

 private:
  struct Block {
    ef::Linear* in;
    TwoLayers *filter, *update;
  };

  ef::Tensor interact(ef::Tensor h, const Bonds& bonds) override {
    for (const auto& [in, filter, update] : blocks_) {
      const ef::Tensor messages =
          bonds.graph.src((*in)(h)) * filter->of(bonds.basis) * bonds.envelope;
      h = h + update->of(bonds.graph.sum(messages));
    }
    return h;
  }

  std::vector<Block> blocks_;
};

/// Schütt, Unke and Gastegger, 2021. Beside its scalars, each atom has vectors that turn with the
/// system.
class PaiNN : public Potential {
 public:
  PaiNN(int64_t width, int64_t blocks, double cutoff) : Potential(width, cutoff) {
    for (int64_t i = 0; i < blocks; ++i) {
      const std::string number = std::to_string(i);
      blocks_.push_back(
          {&child<ef::Linear>("filter." + number, kRadialFunctions, 3 * width),
           &child<ef::Linear>("mix." + number, width, 2 * width, ef::LinearOptions{.bias = false}),
           &child<TwoLayers>("message." + number, width, width, 3 * width),
           &child<TwoLayers>("update." + number, 2 * width, width, 3 * width)});
    }
  }

 private:
  struct Block {
    ef::Linear *filter, *mix;
    TwoLayers *message, *update;
  };

  ef::Tensor interact(ef::Tensor h, const Bonds& bonds) override {
    const ef::Graph& graph = bonds.graph;
    ef::Tensor v;  // [atoms, 3, width], and zeros at first.
    for (const auto& [filter, mix, message, update] : blocks_) {
      const auto sent =
          ef::chunk(graph.src(message->of(h)) * (*filter)(bonds.basis) * bonds.envelope, 3, 1);
      const ef::Tensor along = bonds.directions.unsqueeze(2) * sent[1].unsqueeze(1);
      h = h + graph.sum(sent[0]);
      v = v.defined() ? v + graph.sum(along + graph.src(v) * sent[2].unsqueeze(1))
                      : graph.sum(along);

      const auto mixed = ef::chunk((*mix)(v), 2, 2);
      const ef::Tensor lengths = ef::sqrt((mixed[1] * mixed[1]).sum(1) + 1e-8);
      const auto gates = ef::chunk(update->of(ef::cat({h, lengths}, 1)), 3, 1);
      h = h + gates[0] + gates[1] * (mixed[0] * mixed[1]).sum(1);
      v = v + gates[2].unsqueeze(1) * mixed[0];
    }
    return h;
  }

  std::vector<Block> blocks_;
};

}  // namespace potentials
