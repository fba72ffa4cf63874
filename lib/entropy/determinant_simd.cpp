#include "entropy/kernels.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {

// L D L' without pivoting, one scale to a lane. Rounding may leave the band slightly indefinite at
// the largest scales, where a Cholesky factorisation would stop.
void log_determinants(BandView band, const double* scales, double* scratch, double* out) {
  constexpr std::size_t kVectors = kShiftsAtOnce / kLanes<double>;
  constexpr std::size_t kPivotsPerLogarithm = 8;
  constexpr double kSmallestPivot = 1e-9;
  const std::size_t height = band.width + 1;
  // A ring of the latest columns of L D, each with the reciprocal of its pivot on top.
  const auto ring = [=](std::size_t slot) {
    return reinterpret_cast<Doubles*>(scratch) + slot * height * kVectors;
  };
  Doubles products[kVectors];
  for (Doubles& product : products) product = splat(1.0);
  for (std::size_t i = 0; i < kShiftsAtOnce; ++i) out[i] = 0;

  for (std::size_t j = 0, slot = 0; j < band.size; ++j, slot = slot == band.width ? 0 : slot + 1) {
    Doubles* __restrict column = ring(slot);
    for (std::size_t i = 0; i < height; ++i) {
      for (std::size_t q = 0; q < kVectors; ++q) {
        column[i * kVectors + q] = band.data[j * height + i] * load(scales + q * kLanes<double>);
      }
    }
    for (std::size_t back = min(j, band.width); back > 0; --back) {
      const Doubles* __restrict earlier = ring(slot >= back ? slot - back : slot + height - back);
      Doubles factors[kVectors];
      for (std::size_t q = 0; q < kVectors; ++q) {
        factors[q] = earlier[q] * earlier[back * kVectors + q];
      }
      for (std::size_t i = 0; i + back < height; ++i) {
        for (std::size_t q = 0; q < kVectors; ++q) {
          column[i * kVectors + q] -= factors[q] * earlier[(i + back) * kVectors + q];
        }
      }
    }
    for (std::size_t q = 0; q < kVectors; ++q) {
      Doubles pivot = 1 + column[q];
      pivot = max(pivot, -pivot) < kSmallestPivot ? splat(kSmallestPivot) : pivot;
      column[q] = 1 / pivot;
      products[q] *= max(pivot, -pivot);
    }
    if ((j + 1) % kPivotsPerLogarithm == 0 || j + 1 == band.size) {
      for (std::size_t i = 0; i < kShiftsAtOnce; ++i) {
        out[i] += __builtin_log(products[i / kLanes<double>][i % kLanes<double>]);
      }
      for (Doubles& product : products) product = splat(1.0);
    }
  }
}

}  // namespace neuralphy::NEURALPHY_TARGET
