// Exact marginals of bits from the base-2 log-likelihoods of labels, one symbol to a vector lane.
//
// Likelihoods span far more than a float's range, so they are held as *levels*: (1 + m) * 2^k with
// 0 <= m < 1 has the level k + m. That is a float's own bit pattern with an unlimited exponent, so
// levels are summed by casts alone, and a polynomial is needed only on the way in and out.
#pragma once

#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {

// The level of 2^x, within 2e-4.
inline Floats level_of_log2(Floats x) {
  const Floats f = x - floor(x);
  return x + (f * f - f) * (0.30410988f + 0.07924492f * f);
}

// The inverse, within 2e-4.
inline Floats log2_of_level(Floats level) {
  const Floats m = level - floor(level);
  return level + (m * m - m) * (-0.43872571f + m * (0.23905811f + m * -0.08213059f));
}

// The level of the sum of kCount likelihoods. Each sum is scaled by its own largest term, so that
// a set of unlikely labels keeps its precision however unlikely it is.
template <std::size_t kCount>
inline Floats sum_levels(const Floats* levels, std::size_t stride) {
  constexpr float kMantissa = 0x1p23f, kBias = 127;
  Floats top = levels[0];
  for (std::size_t i = 1; i < kCount; ++i) top = max(top, levels[i * stride]);
  const Floats exponent = floor(top);
  const auto scaled = [&](std::size_t i) {
    const Floats pattern = (levels[i * stride] - exponent) * kMantissa + kBias * kMantissa;
    // The floor is the smallest normal float. Compared as integers, it costs one instruction.
    const Ints held = max((Ints)pattern, (Ints)splat(kMantissa));
    return (Floats) __builtin_convertvector((Floats)held, Ints);
  };
  Floats sum = scaled(0);
  for (std::size_t i = 1; i < kCount; ++i) sum += scaled(i);
  return exponent + (__builtin_convertvector((Ints)sum, Floats) * (1 / kMantissa) - kBias);
}

// Viewed as a matrix, the rows' sums are the likelihoods of the label's high bits and the
// columns' sums those of its low bits. That takes about 2M additions, not M log M.
template <int kBits>
inline void ratios_of_levels(const Floats* levels, Floats* ratios) {
  if constexpr (kBits == 1) {
    ratios[0] = log2_of_level(levels[1]) - log2_of_level(levels[0]);
  } else {
    constexpr int kHighBits = kBits / 2, kLowBits = kBits - kHighBits;
    constexpr std::size_t kRows = 1 << kHighBits, kColumns = 1 << kLowBits;
    Floats rows[kRows], columns[kColumns];
    for (std::size_t r = 0; r < kRows; ++r)
      rows[r] = sum_levels<kColumns>(levels + r * kColumns, 1);
    for (std::size_t c = 0; c < kColumns; ++c) columns[c] = sum_levels<kRows>(levels + c, kColumns);
    ratios_of_levels<kHighBits>(rows, ratios);
    ratios_of_levels<kLowBits>(columns, ratios + kHighBits);
  }
}

inline constexpr int kMaxBits = 16;

// log2(P(1)/P(0)) of each bit from 2^bits log-likelihoods, which are overwritten.
template <int kBits = 2>
void log2_ratios(int bits, Floats* values, Floats* ratios) {
  if (bits == 1) {
    ratios[0] = values[1] - values[0];
  } else if (bits == kBits) {
    for (std::size_t j = 0; j < (1 << kBits); ++j) values[j] = level_of_log2(values[j]);
    ratios_of_levels<kBits>(values, ratios);
  } else if constexpr (kBits < kMaxBits) {
    log2_ratios<kBits + 1>(bits, values, ratios);
  }
}

}  // namespace neuralphy::NEURALPHY_TARGET
