// The two fixed-point forms of an LLR. Inside the decoder a positive LLR means 0.
#pragma once

#include "neuralphy/ldpc.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {

using Shorts = Vector<std::int16_t>;
using Bytes = Vector<std::int8_t>;

// 16 bits, in which no sum can overflow.
struct Fine {
  using Number = std::int16_t;
  using Size = std::int16_t;
  static constexpr int kSteps = ldpc::kStepsPerLlr;
  // A channel LLR is held below a message, so that one check can overturn it.
  static constexpr Number kMaxChannel = 48 * kSteps, kMaxMessage = 62 * kSteps;
  static constexpr Number kKnown = 2 * kMaxMessage;
  static_assert(kKnown + ldpc::kMaxColumnDegree * kMaxMessage <= INT16_MAX);

  static Shorts plus(Shorts a, Shorts b) { return a + b; }
  static Shorts minus(Shorts a, Shorts b) { return a - b; }

  // The product of two LLRs from 0 to 8, over 16.
  static Shorts scaled_product(Shorts a, Shorts b) { return (a * b + 128) >> 8; }

  // The sums of neighbouring lanes, or the lanes themselves.
  static Shorts as_shorts(Shorts x) { return x; }
};

// 8 bits, so twice the lanes. Sums saturate, which now and then keeps a block from being decoded.
struct Coarse {
  using Number = std::int8_t;
  using Size = std::uint8_t;  // The magnitude of -128 needs it.
  static constexpr int kSteps = ldpc::kStepsPerLlr / 2;
  static constexpr Number kMaxChannel = 80, kMaxMessage = 48, kKnown = 127;

#if defined(__AVX512BW__)
  static Bytes plus(Bytes a, Bytes b) { return (Bytes)_mm512_adds_epi8((__m512i)a, (__m512i)b); }
  static Bytes minus(Bytes a, Bytes b) { return (Bytes)_mm512_subs_epi8((__m512i)a, (__m512i)b); }
#elif defined(__AVX2__)
  static Bytes plus(Bytes a, Bytes b) { return (Bytes)_mm256_adds_epi8((__m256i)a, (__m256i)b); }
  static Bytes minus(Bytes a, Bytes b) { return (Bytes)_mm256_subs_epi8((__m256i)a, (__m256i)b); }
#else
  // `b` is a message, so it is never -128.
  static Bytes plus(Bytes a, Bytes b) {
    return max(min(a, 127 - max(b, Bytes{})), -128 - min(b, Bytes{})) + b;
  }
  static Bytes minus(Bytes a, Bytes b) { return plus(a, -b); }
#endif

  // No instruction multiplies bytes, so the even ones and the odd ones go as words.
  static Bytes scaled_product(Bytes a, Bytes b) {
    using Words = Vector<std::uint16_t>;
    const Words x = (Words)a, y = (Words)b;
    const Words even = ((x & 0xff) * (y & 0xff) + 64) >> 7;
    const Words odd = ((x >> 7 & 0x1fe) * (y >> 8) + 128) & 0xff00;
    return (Bytes)(even | odd);
  }

  static Shorts as_shorts(Bytes x) {
    return ((Shorts)x >> 8) + ((Shorts)((Vector<std::uint16_t>)x << 8) >> 8);
  }
};

}  // namespace neuralphy::NEURALPHY_TARGET
