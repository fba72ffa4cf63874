// Householder reflections H = I - tau v v', with v = x - beta e, which send x to beta e.

#include "entropy/kernels.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {
namespace {

constexpr std::size_t kWidth = kLanes<double>;

double root(double x) { return __builtin_sqrt(x); }

Doubles root(Doubles x) {
  for (std::size_t lane = 0; lane < kWidth; ++lane) x[lane] = root(x[lane]);
  return x;
}

template <typename V>
struct Reflection {
  V beta, tau;

  // A Gram matrix has a unit diagonal, so a column this small is zero, and is left alone.
  Reflection(V head, V squared_norm) {
    const V norm = root(squared_norm);
    beta = head > 0 ? -norm : norm;
    tau = squared_norm > 1e-60 ? 1 / (squared_norm - head * beta + 1e-300) : V{};
  }
};

double dot(const double* a, const double* b, std::size_t size) {
  Doubles sums{};
  std::size_t i = 0;
  for (; i + kWidth <= size; i += kWidth) sums += load(a + i) * load(b + i);
  double sum = 0;
  for (; i < size; ++i) sum += a[i] * b[i];
  for (std::size_t lane = 0; lane < kWidth; ++lane) sum += sums[lane];
  return sum;
}

void add_scaled(double scale, const double* __restrict from, double* __restrict to,
                std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) to[i] += scale * from[i];
}

// Subtracts row[column] * weights from each row, and in the same pass finds the dot products of
// column `next` with every column.
void sweep_panel(double* row, const double* end, std::size_t column, const double* weights,
                 std::size_t next, double* dots) {
  constexpr std::size_t kVectors = kTile / kWidth;
  Doubles sums[kVectors] = {};
  for (; row < end; row += kTile) {
    const double x = row[column], next_x = row[next] - x * weights[next];
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kVectors; ++k) {
      const Doubles updated = load(row + k * kWidth) - x * load(weights + k * kWidth);
      store(row + k * kWidth, updated);
      sums[k] += next_x * updated;
    }
  }
  for (std::size_t k = 0; k < kVectors; ++k) store(dots + k * kWidth, sums[k]);
}

// The vectors of one step of `tridiagonalise_lanes`: the update a -= v w' + w v' that the last
// reflection left pending, and the product p = a u that the next one needs.
struct LaneStep {
  Doubles *v, *w, *u, *p;

  // Rows [first, first + Rows) in one pass. Two at a time keep the arithmetic units busy.
  template <std::size_t Rows>
  void sweep(Doubles* packed, std::size_t first) const {
    Doubles *rows[Rows], vi[Rows], wi[Rows], ui[Rows], pi[Rows] = {};
    for (std::size_t r = 0; r < Rows; ++r) {
      const std::size_t i = first + r;
      rows[r] = packed + i * (i + 1) / 2, vi[r] = v[i], wi[r] = w[i], ui[r] = u[i];
    }
    for (std::size_t j = 0; j < first; ++j) {
      const Doubles vj = v[j], wj = w[j], uj = u[j];
      Doubles pj = p[j];
      for (std::size_t r = 0; r < Rows; ++r) {
        const Doubles a = rows[r][j] - vi[r] * wj - wi[r] * vj;
        rows[r][j] = a;
        pi[r] += a * uj;
        pj += a * ui[r];
      }
      p[j] = pj;
    }
    for (std::size_t r = 0; r < Rows; ++r) {
      for (std::size_t j = first; j <= first + r; ++j) {
        const Doubles a = rows[r][j] -= vi[r] * w[j] + wi[r] * v[j];
        pi[r] += a * u[j];
        if (j < first + r) p[j] += a * ui[r];
      }
      p[first + r] = pi[r];
    }
  }
};

}  // namespace

void factor_panel(double* panel, std::size_t rows, double* r, double* t) {
  const double* end = panel + rows * kTile;
  double weights[kTile] = {}, dots[kTile], scales[kTile];
  std::memset(t, 0, kTileArea * sizeof(double));
  sweep_panel(panel, end, 0, weights, 0, dots);
  for (std::size_t j = 0; j < kTile; ++j) {
    double* row = panel + j * kTile;
    const Reflection<double> h(row[j], dots[j]);
    const double head = row[j] - h.beta;
    // Scaling v so that tau = 1 keeps V and T within the range of a float.
    scales[j] = root(h.tau);
    for (std::size_t c = 0; c < kTile; ++c) {
      dots[c] -= h.beta * row[c];
      weights[c] = c > j ? h.tau * dots[c] : 0;
      r[j * kTile + c] = c > j ? row[c] - head * weights[c] : c == j ? h.beta : 0;
      if (c >= j) row[c] = c == j ? head : 0;
    }
    for (std::size_t c = 0; c < j; ++c) dots[c] *= scales[c] * scales[j];
    for (std::size_t i = 0; i < j; ++i) t[i * kTile + j] = -dot(t + i * kTile, dots, j);
    t[j * kTile + j] = 1;
    if (j + 1 < kTile) sweep_panel(row + kTile, end, j, weights, j + 1, dots);
  }
  for (double* row = panel; row < end; row += kTile) {
    for (std::size_t c = 0; c < kTile; ++c) row[c] *= scales[c];
  }
}

void tridiagonalise_lanes(double* packed_lanes, std::size_t size, double* scratch, double* bands) {
  auto* packed = reinterpret_cast<Doubles*>(packed_lanes);
  auto* vectors = reinterpret_cast<Doubles*>(scratch);
  std::memset(scratch, 0, 4 * size * sizeof(Doubles));
  LaneStep step{vectors, vectors + size, vectors + 2 * size, vectors + 3 * size};
  // From the last row up, since a row is contiguous.
  for (std::size_t last = size; last-- > 0;) {
    const auto [v, w, u, p] = step;
    const Doubles* row = packed + last * (last + 1) / 2;
    Doubles squared_norm{};
    for (std::size_t j = 0; j <= last; ++j) u[j] = row[j] - v[last] * w[j] - w[last] * v[j];
    for (std::size_t j = 0; j < last; ++j) squared_norm += u[j] * u[j];
    const Reflection<Doubles> h(last ? u[last - 1] : Doubles{}, squared_norm);
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      double* column = bands + 2 * (size * lane + size - 1 - last);
      column[0] = u[last][lane], column[1] = h.beta[lane];
    }
    if (last == 0) break;
    u[last - 1] -= h.beta;
    if (last % 2) step.sweep<1>(packed, 0);
    for (std::size_t i = last % 2; i < last; i += 2) step.sweep<2>(packed, i);
    Doubles overlap{};
    for (std::size_t j = 0; j < last; ++j) overlap += u[j] * p[j];
    overlap *= 0.5 * h.tau;
    for (std::size_t j = 0; j < last; ++j) p[j] = h.tau * (p[j] - overlap * u[j]);
    step = {u, p, v, w};
  }
}

void chase_bulge(double* band, std::size_t size, std::size_t column) {
  const auto at = [band](std::size_t i, std::size_t j) { return band + j * 2 * kTile + i; };
  for (std::size_t top = column + 1; top + 1 < size; column = top, top += kTile) {
    const std::size_t length = min(kTile, size - top), below = min(kTile, size - top - length);
    double v[kTile] = {}, p[2 * kTile] = {};
    double* x = at(top, column);
    const Reflection<double> h(x[0], dot(x, x, length));
    for (std::size_t i = 0; i < length; ++i) v[i] = x[i], x[i] = 0;
    v[0] -= x[0] = h.beta;
    for (std::size_t j = column + 1; j < top; ++j) {
      add_scaled(-h.tau * dot(v, at(top, j), length), v, at(top, j), length);
    }
    // p = tau A v over the diagonal block and the block below it.
    for (std::size_t j = 0; j < length; ++j) {
      const double* a = at(top + j, top + j);
      add_scaled(h.tau * v[j], a, p + j, length - j + below);
      p[j] += h.tau * dot(a + 1, v + j + 1, length - j - 1);
    }
    add_scaled(-0.5 * h.tau * dot(v, p, length), v, p, length);
    for (std::size_t j = 0; j < length; ++j) {
      double* a = at(top + j, top + j);
      add_scaled(-v[j], p + j, a, length - j + below);
      add_scaled(-p[j], v + j, a, length - j);
    }
  }
}

}  // namespace neuralphy::NEURALPHY_TARGET
