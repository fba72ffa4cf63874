// The check-node rule, one check to a vector lane. Magnitudes are in 1/16 of an LLR.
//
// Min-sum overstates every message, and most where the smallest magnitudes are alike. This rule
// keeps the three smallest, and takes off offsets that shrink as they move apart.
#pragma once

#include "neuralphy/ldpc.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {

using Short = std::int16_t;
using Shorts = Vector<Short>;

// A channel LLR is held below a message, so that one check can overturn it.
inline constexpr Short kMaxChannel = 48 * ldpc::kStepsPerLlr;
inline constexpr Short kMaxMessage = 62 * ldpc::kStepsPerLlr;
inline constexpr Short kKnown = 2 * kMaxMessage;
static_assert(kKnown + ldpc::kMaxColumnDegree * kMaxMessage <= INT16_MAX);

inline Shorts magnitude(Shorts x) { return x < 0 ? -x : x; }

inline Shorts with_sign(Shorts sign, Shorts x) { return sign < 0 ? -x : x; }

// a ⊞ b = min(a, b) - f(|a - b|) + f(a + b). Sum-product has f(x) = ln(1 + e^-x), and this has
// max(reach - x, 0)² / 16.
inline Shorts box_plus(Shorts a, Shorts b, Shorts reach) {
  const Shorts low = min(a, b), room = reach - max(a, b);
  const Shorts near = max(room + low, Shorts{}), far = max(room - low, Shorts{});
  return low - (((near - far) * (near + far) + 128) >> 8);
}

// A layer's numbers, in every lane.
struct Offsets {
  Shorts inner_reach, outer_reach, offset;
};

template <int kDegree>
class CheckNode {
 public:
  void take(Shorts incoming) {
    signs_ ^= incoming;
    const Shorts size = magnitude(incoming);
    third_ = min(third_, max(second_, size));
    second_ = min(second_, max(least_, size));
    least_ = min(least_, size);
  }

  // Call once, after every edge has been taken.
  void solve(const Offsets& offsets) {
    const Shorts rest = box_plus(second_, third_, offsets.inner_reach);
    to_least_ = with_sign(signs_, max(rest - offsets.offset, Shorts{}));
    to_others_ = with_sign(signs_, box_plus(least_, rest, offsets.outer_reach));
    if (kThreeReplies)
      to_second_ = with_sign(signs_, box_plus(least_, third_, offsets.inner_reach));
  }

  Shorts reply(Shorts incoming) const {
    const Shorts size = magnitude(incoming);
    const Shorts otherwise =
        kThreeReplies ? (size == second_ ? to_second_ : to_others_) : to_others_;
    return with_sign(incoming, size == least_ ? to_least_ : otherwise);
  }

  // How sure the check is that it holds: negative if the signs say that it does not.
  Shorts confidence() const { return to_others_; }

 private:
  // In a larger check, a reply of its own for the second weakest edge is not worth its time.
  static constexpr bool kThreeReplies = kDegree <= ldpc::kMaxDegreeOfThreeReplies;

  Shorts signs_{};
  Shorts least_ = splat(kMaxMessage), second_ = least_, third_ = least_;
  Shorts to_least_{}, to_second_{}, to_others_{};
};

}  // namespace neuralphy::NEURALPHY_TARGET
