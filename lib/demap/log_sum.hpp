// Exact marginals of bits from the base-2 log-likelihoods of labels, one symbol to a vector lane.
#pragma once

#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {

// 2^x for x <= 0, within 1e-4 of the value.
inline Floats rough_exp2(Floats x) {
  // Adding this rounds to an integer, and leaves that integer in the low bits.
  constexpr float kRound = 0x1.8p23f;
  x = max(x, splat(-64.0f));
  const Floats rounded = x + kRound;
  const Floats f = x - (rounded - kRound);
  const Floats power = 0.99992807f + f * (0.69326099f + f * (0.24261112f + f * 0.05517167f));
  using Bits = Vector<std::uint32_t>;
  return (Floats)((Bits)power + ((Bits)rounded << 23));
}

// log2(x) for a positive, normal x, within 1e-4.
inline Floats rough_log2(Floats x) {
  const Floats exponent = __builtin_convertvector(((Ints)x >> 23) - 127, Floats);
  const Floats m = (Floats)(((Ints)x & 0x007fffff) | 0x3f800000);
  return exponent - 2.5128774f +
         m * (4.0701350f + m * (-2.1206994f + m * (0.64514372f - m * 0.081614486f)));
}

// log2 of the sum of 2^v over kCount values. Each sum is scaled by its own largest term, so that
// a set of unlikely labels keeps its precision however unlikely it is.
template <std::size_t kCount>
inline Floats log_sum(const Floats* values, std::size_t stride) {
  if constexpr (kCount == 2) {
    const Floats top = max(values[0], values[stride]);
    return top + rough_log2(1.0f + rough_exp2(min(values[0], values[stride]) - top));
  }
  Floats top = values[0];
  for (std::size_t i = 1; i < kCount; ++i) top = max(top, values[i * stride]);
  Floats sum = rough_exp2(values[0] - top);
  for (std::size_t i = 1; i < kCount; ++i) sum += rough_exp2(values[i * stride] - top);
  return top + rough_log2(sum);
}

// Viewed as a matrix, the rows' sums are the likelihoods of the label's high bits and the
// columns' sums those of its low bits. That takes about 2M exponentials, not M log M.
template <int kBits>
void log2_ratios(const Floats* values, Floats* ratios) {
  if constexpr (kBits == 1) {
    ratios[0] = values[1] - values[0];
  } else {
    constexpr int kHighBits = kBits / 2, kLowBits = kBits - kHighBits;
    constexpr std::size_t kRows = 1 << kHighBits, kColumns = 1 << kLowBits;
    Floats sums[kColumns];
    for (std::size_t r = 0; r < kRows; ++r) sums[r] = log_sum<kColumns>(values + r * kColumns, 1);
    log2_ratios<kHighBits>(sums, ratios);
    for (std::size_t c = 0; c < kColumns; ++c) sums[c] = log_sum<kRows>(values + c, kColumns);
    log2_ratios<kLowBits>(sums, ratios + kHighBits);
  }
}

inline constexpr int kMaxBits = 16;

template <int kBits = 1>
inline void log2_ratios(int bits, const Floats* values, Floats* ratios) {
  if (bits == kBits) return log2_ratios<kBits>(values, ratios);
  if constexpr (kBits < kMaxBits) log2_ratios<kBits + 1>(bits, values, ratios);
}

}  // namespace neuralphy::NEURALPHY_TARGET
