// Blocked Householder reduction to a band, all in matrix products.
//
// It is block Lanczos in disguise, so the largest eigenvalues leave the trailing matrix within the
// first few panels. What remains is small enough for float, and is often soon negligible.

#include <cmath>
#include <cstring>
#include <numeric>

#include "entropy/band.hpp"

namespace neuralphy {
namespace {

// Float's rounding moves the eigenvalues by about 2e-7 sqrt(B) |trailing| in all, and each unit of
// that costs some 20 bits. This limit on sqrt(B) |trailing| / trace keeps it under 2e-5 bit.
constexpr double kFloatLimit = 4;
// Dropping this share of the trace costs under 1e-5 bit.
constexpr double kNegligibleTrace = 1e-7;

template <typename T>
void transpose(const T* from, T* to) {
  for (std::size_t i = 0; i < kTile; ++i) {
    for (std::size_t j = 0; j < kTile; ++j) to[i * kTile + j] = from[j * kTile + i];
  }
}

double sum_of_squares(const double* data, std::size_t count) {
  double sums[8] = {};
  for (std::size_t i = 0; i < count; i += 8) {
    for (std::size_t k = 0; k < 8; ++k) sums[k] += data[i + k] * data[i + k];
  }
  return std::accumulate(sums, sums + 8, 0.0);
}

// The band as it grows, and what it leaves of the matrix's trace and squared norm.
struct Progress {
  std::vector<double> band;
  double trace_left, squares_left;

  std::size_t tile_columns() const { return band.size() / (kTile * (kTile + 1)); }

  template <typename T>
  void append(const T* diagonal, const double* below) {
    for (std::size_t j = 0; j < kTile; ++j) {
      for (std::size_t i = j; i <= j + kTile; ++i) {
        const double a = i < kTile ? diagonal[i * kTile + j] : below[(i - kTile) * kTile + j];
        band.push_back(a);
        squares_left -= (i == j ? 1 : 2) * a * a;
      }
      trace_left -= diagonal[j * kTile + j];
    }
  }
};

// Each step turns the trailing matrix A into Q' A Q = A + V W' + W V', where Q = I - V T V' clears
// one column of tiles, X = -A V T and W = X - V T' V' X / 2.
template <typename T>
class Reduction {
 public:
  Reduction(TiledMatrix<double>& matrix, Progress& progress, Team& team)
      : matrix_(matrix), progress_(progress), team_(team), rows_(matrix.tile_rows()) {}

  // Reduces columns until `stop()`, and returns false if none is left.
  template <typename Stop>
  bool run(Stop stop) {
    std::size_t column = progress_.tile_columns();
    factor(column);
    for (; column + 1 < rows_; ++column) {
      if (stop()) return true;
      progress_.append(tile(column, column), r_.data());
      load_reflectors(column + 1);
      multiply(column + 1);
      update(column + 1);
    }
    finish();
    return false;
  }

  // Ends the band with the current diagonal tile.
  void finish() {
    const std::size_t column = progress_.tile_columns();
    const double zeros[kTileArea] = {};
    progress_.append(tile(column, column), zeros);
  }

 private:
  // Floats lie at the start of the row of doubles that they came from.
  T* tile(std::size_t row, std::size_t column) const {
    return reinterpret_cast<T*>(matrix_.tile(row, 0)) + column * kTileArea;
  }

  void factor(std::size_t column) {
    if (column + 1 == rows_) return;
    for (std::size_t i = column + 1; i < rows_; ++i) {
      std::copy_n(tile(i, column), kTileArea, panel_.tile(i));
    }
    NEURALPHY_DISPATCH(factor_panel)
    (panel_.tile(column + 1), (rows_ - column - 1) * kTile, r_.data(), t_.data());
  }

  void load_reflectors(std::size_t first) {
    std::copy(panel_.tile(first), panel_.tile(rows_), v_.tile(first));
    std::transform(t_.tile(0), t_.tile(1), minus_t_.data(), [](double t) { return T(-t); });
  }

  void multiply(std::size_t first) {
    team_.run(rows_ - first, [&](std::size_t task) {
      const std::size_t i = first + task;
      const auto stored = [&](std::size_t j) { return j <= i ? tile(i, j) : tile(j, i); };
      alignas(64) T av[kTileArea] = {};
      for (std::size_t j = first; j < rows_; ++j) {
        const auto add = j <= i ? kernels_.square.add : kernels_.square.add_transposed;
        add(stored(j), v_.tile(j), av, stored(std::min(j + 1, rows_ - 1)));
      }
      std::fill_n(w_.tile(i), kTileArea, 0);
      std::fill_n(overlaps_.tile(i), kTileArea, 0);
      kernels_.square.add(av, minus_t_.data(), w_.tile(i), av);
      kernels_.square.add_transposed(v_.tile(i), w_.tile(i), overlaps_.tile(i), av);
    });
    alignas(64) T half_overlap[kTileArea] = {}, correction[kTileArea] = {};
    for (std::size_t i = first; i < rows_; ++i) {
      for (std::size_t k = 0; k < kTileArea; ++k) half_overlap[k] += overlaps_.tile(i)[k] / 2;
    }
    kernels_.square.add_transposed(minus_t_.data(), half_overlap, correction, correction);
    constexpr std::size_t kTilesPerTask = 8;
    team_.run(ceil_divide(rows_ - first, kTilesPerTask), [&](std::size_t task) {
      const std::size_t begin = first + task * kTilesPerTask;
      for (std::size_t i = begin; i < std::min(rows_, begin + kTilesPerTask); ++i) {
        kernels_.square.add(v_.tile(i), correction, w_.tile(i), w_.tile(i));
        transpose(v_.tile(i), v_transposed_.tile(i));
        transpose(w_.tile(i), w_transposed_.tile(i));
      }
    });
  }

  // One task updates the next panel and factors it, while the others update the rest.
  void update(std::size_t first) {
    const auto add = [&](std::size_t i, std::size_t j, const T* upcoming) {
      kernels_.add_two_products(v_.tile(i), w_transposed_.tile(j), w_.tile(i),
                                v_transposed_.tile(j), tile(i, j), upcoming);
    };
    team_.run(rows_ - first, [&](std::size_t task) {
      if (task == 0) {
        for (std::size_t i = first; i < rows_; ++i) {
          add(i, first, tile(std::min(i + 1, rows_ - 1), first));
        }
        factor(first);
      } else {
        const std::size_t i = rows_ - task;
        for (std::size_t j = first + 1; j <= i; ++j) add(i, j, tile(i, std::min(j + 1, i)));
      }
    });
  }

  TiledMatrix<double>& matrix_;
  Progress& progress_;
  Team& team_;
  const std::size_t rows_;
  const TileKernels<T>& kernels_ = tile_kernels<T>();
  Buffer<double> panel_{rows_ * kTileArea}, r_{kTileArea}, t_{kTileArea};
  Buffer<T> v_{rows_ * kTileArea}, v_transposed_{rows_ * kTileArea};
  Buffer<T> w_{rows_ * kTileArea}, w_transposed_{rows_ * kTileArea};
  Buffer<T> overlaps_{rows_ * kTileArea}, minus_t_{kTileArea};
};

double squared_norm(const TiledMatrix<double>& matrix, Team& team) {
  std::vector<double> rows(matrix.tile_rows());
  team.run(rows.size(), [&](std::size_t i) {
    rows[i] = 2 * sum_of_squares(matrix.tile(i, 0), i * kTileArea) +
              sum_of_squares(matrix.tile(i, i), kTileArea);
  });
  return std::accumulate(rows.begin(), rows.end(), 0.0);
}

void narrow_to_float(TiledMatrix<double>& matrix, std::size_t first, Team& team) {
  team.run(matrix.tile_rows() - first, [&](std::size_t task) {
    const std::size_t i = first + task;
    float narrowed[kTileArea];
    for (std::size_t j = first; j <= i; ++j) {
      std::copy_n(matrix.tile(i, j), kTileArea, narrowed);
      std::memcpy(matrix.tile(i, 0) + j * kTileArea / 2, narrowed, sizeof narrowed);
    }
  });
}

}  // namespace

std::vector<double> reduce_to_band(TiledMatrix<double>& gram, bool whole_spectrum, Team& team) {
  const double trace = gram.size();
  Progress progress{{}, trace, squared_norm(gram, team)};
  const auto suits_float = [&] {
    return !whole_spectrum && progress.squares_left < kFloatLimit * kFloatLimit * trace;
  };
  if (suits_float() || Reduction<double>(gram, progress, team).run(suits_float)) {
    narrow_to_float(gram, progress.tile_columns(), team);
    Reduction<float> rest(gram, progress, team);
    if (rest.run([&] { return progress.trace_left < kNegligibleTrace * trace; })) rest.finish();
  }
  return std::move(progress.band);
}

}  // namespace neuralphy
