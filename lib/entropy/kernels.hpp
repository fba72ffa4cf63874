// The inner loops of the entropy code, built once for each instruction set.
//
// Matrices are cut into square row-major tiles, so that one small product serves every step.
#pragma once

#include <cstddef>

#include "dispatch.hpp"

namespace neuralphy {

inline constexpr std::size_t kTile = 32;
inline constexpr std::size_t kTileArea = kTile * kTile;
inline constexpr std::size_t kShiftsAtOnce = 8;

// Up to kTile standardised samples, as (dimensions, kTile).
template <typename T>
struct SampleTile {
  const T* data;
  std::size_t count;
};

// `upcoming` is the tile that the caller needs next; it is fetched into the cache meanwhile.
template <typename T>
struct Products {
  // c += a b
  void (*add)(const T* a, const T* b, T* c, const T* upcoming);
  // c += a' b
  void (*add_transposed)(const T* a, const T* b, T* c, const T* upcoming);
};

template <typename T>
struct TileKernels {
  // Writes the kernel of every pair, zero past the samples, and returns the sum of squares.
  double (*gram)(SampleTile<T> rows, SampleTile<T> columns, std::size_t dimensions, T* out);
  Products<T> square;
  Products<T> narrow;  // b and c have kTile / 2 columns.
  // c += a b + a2 b2
  void (*add_two_products)(const T* a, const T* b, const T* a2, const T* b2, T* c,
                           const T* upcoming);
};

// Element (j + k, j) of a symmetric band matrix is data[j * (width + 1) + k], for k <= width.
struct BandView {
  const double* data;
  std::size_t size;
  std::size_t width;
};

struct Kernels {
  TileKernels<float> floats;
  TileKernels<double> doubles;
  std::size_t lanes;  // Doubles in a vector.
};

// clang-format off
NEURALPHY_FOR_EACH_TARGET(
  const Kernels& kernels();

  // Householder QR of a row-major (rows, kTile) panel: Q = I - V T V'. V replaces the panel; `r`
  // and `t` are tiles.
  void factor_panel(double* panel, std::size_t rows, double* r, double* t);

  // Tridiagonalises `lanes` matrices side by side. `packed` holds their lower triangles row by row,
  // a vector for each element, and is destroyed. `scratch` has room for 4 * size vectors. Matrix l
  // becomes the band of width 1 at bands + 2 * size * l.
  void tridiagonalise_lanes(double* packed, std::size_t size, double* scratch, double* bands);

  // Clears `column` of a band of width kTile below its first subdiagonal, and chases the bulge to
  // the end. The band is stored with a width of 2 * kTile, for the bulge.
  void chase_bulge(double* band, std::size_t size, std::size_t column);

  // ln |det(I + scale * band)| for kShiftsAtOnce scales. `scratch` has room for
  // (width + 1)^2 * kShiftsAtOnce numbers.
  void log_determinants(BandView band, const double* scales, double* scratch, double* out);
)
// clang-format on

}  // namespace neuralphy
