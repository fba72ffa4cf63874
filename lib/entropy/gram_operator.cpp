#include <numeric>
#include <optional>

#include "entropy/team.hpp"
#include "entropy/tiles.hpp"

namespace neuralphy {
namespace {

// A task covers a square of this many tiles a side. It sums in T, and adds the result in double.
constexpr std::size_t kSquare = 8;

}  // namespace

template <typename T>
struct GramOperator<T>::State {
  TiledSamples<T> samples;
  std::size_t rows;
  std::optional<TiledMatrix<T>> kept;
  double squared_norm;
  Team team;

  // Narrow blocks need fewer products in all, but computing a tile deserves a wide one.
  std::size_t columns() const { return kept ? kTile / 2 : kTile; }

  // Adds the terms of the square (a, b), a >= b, and of its mirror image.
  void add_square(std::size_t a, std::size_t b, const T* block, double* product) const {
    const Products<T>& products = kept ? tile_kernels<T>().narrow : tile_kernels<T>().square;
    const std::size_t area = kTile * columns();
    const Buffer<T> buffer(2 * kSquare * area), computed(kTileArea);
    T *sums = buffer.data(), *mirror_sums = sums + kSquare * area;
    std::fill_n(sums, 2 * kSquare * area, 0);
    for (std::size_t i = a * kSquare; i < std::min(rows, (a + 1) * kSquare); ++i) {
      const std::size_t end = std::min(i + 1, (b + 1) * kSquare);
      for (std::size_t j = b * kSquare; j < end; ++j) {
        const T *tile = computed.data(), *upcoming = tile;
        if (kept) {
          tile = kept->tile(i, j);
          upcoming = j + 1 < end ? kept->tile(i, j + 1)
                                 : kept->tile(std::min(i + 1, rows - 1), b * kSquare);
        } else {
          samples.gram(i, j, computed.data());
        }
        products.add(tile, block + j * area, sums + i % kSquare * area, upcoming);
        if (i == j) continue;
        products.add_transposed(tile, block + i * area, mirror_sums + j % kSquare * area, tile);
      }
    }
    add_rows(sums, a, product);
    add_rows(mirror_sums, b, product);
  }

  void add_rows(const T* sums, std::size_t square, double* product) const {
    const std::size_t first = square * kSquare * kTile;
    const std::size_t count = std::min(kSquare * kTile, samples.count() - first) * columns();
    const double scale = 1.0 / samples.count();
    product += first * columns();
    for (std::size_t k = 0; k < count; ++k) product[k] += scale * sums[k];
  }
};

template <typename T>
GramOperator<T>::GramOperator(const double* standardised, std::size_t samples,
                              std::size_t dimensions, bool keep, const Execution& execution)
    : state_(new State{{standardised, samples, dimensions},
                       ceil_divide(samples, kTile),
                       {},
                       0,
                       Team(execution)}) {
  State& state = *state_;
  if (keep) state.kept.emplace(samples);
  std::vector<double> squares(state.rows);
  state.team.run(state.rows, [&](std::size_t task) {
    const std::size_t i = state.rows - 1 - task;
    alignas(64) T discarded[kTileArea];
    for (std::size_t j = 0; j <= i; ++j) {
      squares[i] += state.samples.gram(i, j, keep ? state.kept->tile(i, j) : discarded);
    }
  });
  state.squared_norm = std::accumulate(squares.begin(), squares.end(), 0.0) / samples / samples;
}

template <typename T>
GramOperator<T>::~GramOperator() = default;

template <typename T>
std::size_t GramOperator<T>::size() const {
  return state_->samples.count();
}

template <typename T>
std::size_t GramOperator<T>::columns() const {
  return state_->columns();
}

template <typename T>
double GramOperator<T>::squared_norm() const {
  return state_->squared_norm;
}

template <typename T>
void GramOperator<T>::multiply(const T* block, double* product) {
  const std::size_t padded_count = state_->rows * kTile * columns();
  const Buffer<T> padded(padded_count);
  std::fill(std::copy_n(block, size() * columns(), padded.data()), padded.data() + padded_count, 0);
  std::fill_n(product, size() * columns(), 0);
  // The squares (a, b) with one value of a + b, modulo their number, share no rows. So threads need
  // no locks, and the sums come in the same order however many there are.
  const std::size_t squares = ceil_divide(state_->rows, kSquare);
  for (std::size_t round = 0; round < squares; ++round) {
    state_->team.run(squares, [&](std::size_t a) {
      const std::size_t b = (round + squares - a) % squares;
      if (b <= a) state_->add_square(a, b, padded.data(), product);
    });
  }
}

template class GramOperator<float>;
template class GramOperator<double>;

}  // namespace neuralphy
