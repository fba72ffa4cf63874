#include "entropy/band.hpp"

namespace neuralphy {
namespace {

// Up to here a vector of matrices fits the second-level cache.
constexpr std::size_t kLargestInLanes = 192;
// Up to here a thread for each item beats sharing one item among threads, and stays interruptible.
constexpr std::size_t kLargestOnOneThread = 1024;

struct Problem {
  const std::vector<Variable>& variables;
  std::size_t samples;
  const std::vector<Group>& groups;
  Order order;
  double* bits;
};

// The Gram matrix of each variable, for one item at a time.
class Grams {
 public:
  explicit Grams(const Problem& problem) : problem_(problem) {
    for (std::size_t v = 0; v < problem.variables.size(); ++v) grams_.emplace_back(problem.samples);
  }

  void compute(std::size_t item, Team& team) {
    for (std::size_t v = 0; v < grams_.size(); ++v) {
      Variable variable = problem_.variables[v];
      const Buffer<double> standardised(problem_.samples * variable.dimensions);
      variable.data += item * problem_.samples * variable.dimensions;
      standardise(variable, problem_.samples, standardised.data());
      const TiledSamples<double> tiled(standardised.data(), problem_.samples, variable.dimensions);
      const std::size_t rows = grams_[v].tile_rows();
      team.run(rows, [&](std::size_t task) {
        const std::size_t i = rows - 1 - task;
        for (std::size_t j = 0; j <= i; ++j) tiled.gram(i, j, grams_[v].tile(i, j));
      });
    }
  }

  // Elements [offset, offset + count) of a tile of the group's Hadamard product.
  void product(const Group& group, std::size_t row, std::size_t column, std::size_t offset,
               std::size_t count, double* out, std::size_t stride) const {
    const double* first = grams_[group[0]].tile(row, column) + offset;
    for (std::size_t k = 0; k < count; ++k) out[k * stride] = first[k];
    for (std::size_t member = 1; member < group.size(); ++member) {
      const double* factor = grams_[group[member]].tile(row, column) + offset;
      for (std::size_t k = 0; k < count; ++k) out[k * stride] *= factor[k];
    }
  }

  TiledMatrix<double>& operator[](std::size_t variable) { return grams_[variable]; }

 private:
  const Problem& problem_;
  std::vector<TiledMatrix<double>> grams_;
};

// Small matrices, one to a vector lane.
void solve_in_lanes(const Problem& problem, std::size_t begin, std::size_t end, std::size_t lanes) {
  const std::size_t size = problem.samples, groups = problem.groups.size();
  const Buffer<double> packed(triangle(size) * lanes), scratch(4 * size * lanes);
  std::vector<double> bands(2 * size * lanes);
  if ((end - begin) * groups < lanes) std::fill_n(packed.data(), triangle(size) * lanes, 0);
  Grams grams(problem);
  Team alone;
  for (std::size_t first = begin * groups; first < end * groups; first += lanes) {
    const std::size_t used = std::min(lanes, end * groups - first);
    for (std::size_t lane = 0; lane < used; ++lane) {
      const std::size_t item = (first + lane) / groups, group = (first + lane) % groups;
      if (group == 0) grams.compute(item, alone);
      for (std::size_t i = 0; i < size; ++i) {
        for (std::size_t j = 0; j <= i; j += kTile) {
          grams.product(problem.groups[group], i / kTile, j / kTile, i % kTile * kTile,
                        std::min(kTile, i + 1 - j),
                        packed.data() + (triangle(i) + j) * lanes + lane, lanes);
        }
      }
    }
    NEURALPHY_DISPATCH(tridiagonalise_lanes)(packed.data(), size, scratch.data(), bands.data());
    for (std::size_t lane = 0; lane < used; ++lane) {
      problem.bits[first + lane] =
          band_entropy({&bands[2 * size * lane], size, 1}, problem.order, alone);
    }
  }
}

double entropy_of(TiledMatrix<double>& gram, Order order, Team& team) {
  const std::vector<double> band = reduce_to_band(gram, order.alpha < 1, team);
  const std::size_t size = std::min(gram.size(), band.size() / (kTile + 1));
  return band_entropy({band.data(), size, kTile}, order, team);
}

void solve_in_tiles(const Problem& problem, std::size_t item, Team& team) {
  Grams grams(problem);
  grams.compute(item, team);
  double* bits = problem.bits + item * problem.groups.size();
  if (problem.groups.size() == 1 && problem.groups[0].size() == 1) {
    *bits = entropy_of(grams[problem.groups[0][0]], problem.order, team);
    return;
  }
  TiledMatrix<double> joint(problem.samples);
  for (const Group& group : problem.groups) {
    team.run(joint.tile_rows(), [&](std::size_t i) {
      grams.product(group, i, 0, 0, (i + 1) * kTileArea, joint.tile(i, 0), 1);
    });
    *bits++ = entropy_of(joint, problem.order, team);
  }
}

}  // namespace

void entropies(const std::vector<Variable>& variables, std::size_t items, std::size_t samples,
               const std::vector<Group>& groups, Order order, const Execution& execution,
               double* bits) {
  const Problem problem{variables, samples, groups, order, bits};
  Team team(execution);
  if (samples <= kLargestInLanes) {
    const std::size_t lanes = NEURALPHY_DISPATCH(kernels)().lanes;
    team.run(ceil_divide(items, lanes), [&](std::size_t task) {
      solve_in_lanes(problem, task * lanes, std::min(items, (task + 1) * lanes), lanes);
    });
  } else if (samples <= kLargestOnOneThread && items >= execution.threads && items > 1) {
    team.run(items, [&](std::size_t item) {
      Team alone;
      solve_in_tiles(problem, item, alone);
    });
  } else {
    for (std::size_t item = 0; item < items; ++item) solve_in_tiles(problem, item, team);
  }
}

}  // namespace neuralphy
