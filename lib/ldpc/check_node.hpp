// The check-node rule, one check to a vector lane. Magnitudes are in 1/16 of an LLR.
//
// Min-sum overstates every message. This rule keeps the three smallest magnitudes and joins them
// as sum-product would; the layer's weight and offset stand for the edges that it leaves out.
#pragma once

#include "neuralphy/ldpc.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {

using Shorts = Vector<std::int16_t>;

// A channel LLR is held below a message, so that one check can overturn it.
inline constexpr std::int16_t kMaxChannel = 48 * ldpc::kStepsPerLlr;
inline constexpr std::int16_t kMaxMessage = 62 * ldpc::kStepsPerLlr;
inline constexpr std::int16_t kKnown = 2 * kMaxMessage;
static_assert(kKnown + ldpc::kMaxColumnDegree * kMaxMessage <= INT16_MAX);
static_assert(kMaxMessage * ldpc::kUnitWeight + ldpc::kUnitWeight / 2 <= INT16_MAX);

inline Shorts magnitude(Shorts x) { return x < 0 ? -x : x; }

// a ⊞ b = min(a, b) - f(|a - b|) + f(a + b), where f(x) = ln(1 + e^-x) is nearly (3.4 - x)² / 16.
inline Shorts box_plus(Shorts a, Shorts b) {
  constexpr std::int16_t kReach = 54;
  const Shorts low = min(a, b), room = kReach - max(a, b);
  const Shorts near = max(room + low, Shorts{}), far = max(room - low, Shorts{});
  return low - (((near - far) * (near + far) + 128) >> 8);
}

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
  void solve(Shorts weight, Shorts offset) {
    const Shorts weighted = (box_plus(second_, third_) * weight + ldpc::kUnitWeight / 2) >> 5;
    to_least_ = max(weighted - offset, Shorts{});
    to_others_ = box_plus(least_, to_least_);
  }

  Shorts reply(Shorts incoming) const {
    const Shorts size = magnitude(incoming) == least_ ? to_least_ : to_others_;
    return (signs_ ^ incoming) < 0 ? -size : size;
  }

  // How sure the check is that it holds: negative if the signs say that it does not.
  Shorts confidence() const { return signs_ < 0 ? -to_others_ : to_others_; }

 private:
  Shorts signs_{};
  Shorts least_ = splat(kMaxMessage), second_ = least_, third_ = least_;
  Shorts to_least_{}, to_others_{};
};

}  // namespace neuralphy::NEURALPHY_TARGET
