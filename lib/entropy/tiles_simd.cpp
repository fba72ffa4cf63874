#include <type_traits>

#include "entropy/kernels.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {
namespace {

// Kernels work on strips of a tile that are two vectors wide.
template <typename T>
constexpr std::size_t kStrip = 2 * kLanes<T>;

template <typename T>
T total(Vector<T> vector) {
  T sum = 0;
  for (std::size_t lane = 0; lane < kLanes<T>; ++lane) sum += vector[lane];
  return sum;
}

constexpr double kLn2 = 0.693147180559945309417;

// The Taylor series of 2^x from the term of `Degree` on, divided by x^Degree.
template <typename T, int Degree = 0>
Vector<T> power_of_two_series(Vector<T> x, double coefficient = 1) {
  if constexpr (Degree == (sizeof(T) == 4 ? 7 : 12)) {
    return splat(T(coefficient));
  } else {
    return T(coefficient) +
           x * power_of_two_series<T, Degree + 1>(x, coefficient * kLn2 / (Degree + 1));
  }
}

// exp(-squared_distance / 2) to rounding error, or zero below 2^-64.
template <typename T>
Vector<T> gaussian(Vector<T> squared_distance) {
  using Bits = Vector<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  constexpr int kMantissa = sizeof(T) == 4 ? 23 : 52;
  // Adding this rounds to a whole number, which lands in the low bits.
  constexpr T kRounder = T(3) * T(std::uint64_t(1) << (kMantissa - 1));
  const Vector<T> exponent = squared_distance * T(-0.5 / kLn2);
  const Vector<T> rounded = exponent + kRounder;
  const Vector<T> fraction = power_of_two_series<T>(exponent - (rounded - kRounder));
  const auto power = Vector<T>(Bits(fraction) + (Bits(rounded) << kMantissa));
  return exponent > T(-64) ? power : Vector<T>{};
}

// Differences are taken before squaring: |x|^2 + |y|^2 - 2 x.y cancels for far-apart clusters.
template <typename T>
void squared_distances(const T* rows, const T* columns, std::size_t dimensions, T* out) {
  Vector<T> sums[4][2] = {};
  for (std::size_t k = 0; k < dimensions; ++k, rows += kTile, columns += kTile) {
    const Vector<T> left = load(columns), right = load(columns + kLanes<T>);
    for (std::size_t i = 0; i < 4; ++i) {
      sums[i][0] += (rows[i] - left) * (rows[i] - left);
      sums[i][1] += (rows[i] - right) * (rows[i] - right);
    }
  }
  for (std::size_t i = 0; i < 4; ++i) {
    store(out + i * kTile, sums[i][0]);
    store(out + i * kTile + kLanes<T>, sums[i][1]);
  }
}

template <typename T>
double gram(SampleTile<T> rows, SampleTile<T> columns, std::size_t dimensions, T* out) {
  for (std::size_t i = 0; i < rows.count; i += 4) {
    for (std::size_t j = 0; j < columns.count; j += kStrip<T>) {
      squared_distances(rows.data + i, columns.data + j, dimensions, out + i * kTile + j);
    }
  }
  Vector<T> squares{};
  for (T* row = out; row < out + rows.count * kTile; row += kTile) {
    for (std::size_t j = columns.count; j < kTile; ++j) row[j] = T(1e9);
    Vector<T> row_squares{};
    for (std::size_t j = 0; j < kTile; j += kLanes<T>) {
      const Vector<T> kernel = gaussian<T>(load(row + j));
      store(row + j, kernel);
      row_squares += kernel * kernel;
    }
    squares += row_squares;
  }
  std::memset(out + rows.count * kTile, 0, (kTile - rows.count) * kTile * sizeof(T));
  return total<T>(squares);
}

template <typename T>
struct Factors {
  const T* a;
  const T* b;
};

// Rows [row, row + Rows) of one strip of c. b and c have `Columns` columns.
template <typename T, bool Transposed, std::size_t Columns, std::size_t Rows, std::size_t Terms>
[[gnu::always_inline]] inline void add_block(const Factors<T> (&terms)[Terms], std::size_t row,
                                             std::size_t column, T* c, const T* upcoming) {
  constexpr std::size_t kRowStep = Transposed ? 1 : kTile, kDepthStep = Transposed ? kTile : 1;
  constexpr std::size_t kVectors = Columns < kStrip<T> ? 1 : 2, kSpread = kTile / Columns;
  for (std::size_t i = 0; i < Rows; ++i) {
    for (std::size_t j = 0; j < kVectors * kLanes<T> * kSpread; j += 64 / sizeof(T)) {
      __builtin_prefetch(upcoming + (row + i) * kTile + column * kSpread + j, 0, 2);
    }
  }
  Vector<T> sums[Rows][kVectors] = {};
  for (const Factors<T>& term : terms) {
    const T* a = term.a + row * kRowStep;
    const T* b = term.b + column;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < kTile; ++k, a += kDepthStep, b += Columns) {
      for (std::size_t i = 0; i < Rows; ++i) {
        for (std::size_t v = 0; v < kVectors; ++v) {
          sums[i][v] += a[i * kRowStep] * load(b + v * kLanes<T>);
        }
      }
    }
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < Rows * kVectors; ++i) {
    T* to = c + (row + i / kVectors) * Columns + column + i % kVectors * kLanes<T>;
    store(to, load(to) + sums[i / kVectors][i % kVectors]);
  }
}

// Ten to twelve sums at a time hide the latency of a multiplication and fit the registers of AVX2.
template <typename T, bool Transposed, std::size_t Columns, std::size_t Terms>
void add_products(const Factors<T> (&terms)[Terms], T* c, const T* upcoming) {
  constexpr std::size_t kTall = Columns < kStrip<T> ? 12 : 6, kShort = kTall * 5 / 6;
  static_assert(kTile == 12 + 20);
  for (std::size_t column = 0; column < Columns; column += kStrip<T>) {
    std::size_t row = 0;
    for (; row < 12; row += kTall) {
      add_block<T, Transposed, Columns, kTall>(terms, row, column, c, upcoming);
    }
    for (; row < kTile; row += kShort) {
      add_block<T, Transposed, Columns, kShort>(terms, row, column, c, upcoming);
    }
  }
}

template <typename T, bool Transposed, std::size_t Columns>
void add_product(const T* a, const T* b, T* c, const T* upcoming) {
  const Factors<T> terms[] = {{a, b}};
  add_products<T, Transposed, Columns>(terms, c, upcoming);
}

template <typename T>
void add_two_products(const T* a, const T* b, const T* a2, const T* b2, T* c, const T* upcoming) {
  const Factors<T> terms[] = {{a, b}, {a2, b2}};
  add_products<T, false, kTile>(terms, c, upcoming);
}

template <typename T>
constexpr TileKernels<T> kTileKernels{
    gram<T>,
    {add_product<T, false, kTile>, add_product<T, true, kTile>},
    {add_product<T, false, kTile / 2>, add_product<T, true, kTile / 2>},
    add_two_products<T>};

}  // namespace

const Kernels& kernels() {
  static constexpr Kernels kKernels{kTileKernels<float>, kTileKernels<double>, kLanes<double>};
  return kKernels;
}

}  // namespace neuralphy::NEURALPHY_TARGET
