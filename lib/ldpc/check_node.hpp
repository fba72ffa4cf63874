// The check-node rule, one check to a vector lane.
//
// Min-sum overstates every message, and most where the smallest magnitudes are alike. This rule
// keeps the three smallest, and takes off offsets that shrink as they move apart.
#pragma once

#include "ldpc/fixed_point.hpp"

namespace neuralphy::NEURALPHY_TARGET {

template <typename Form, int kDegree>
class CheckNode {
 public:
  using Llrs = Vector<typename Form::Number>;

  // A layer's numbers, in every lane.
  struct Offsets {
    explicit Offsets(const ldpc::Layer& layer)
        : inner_reach(in_steps(layer.inner_reach)),
          outer_reach(in_steps(layer.outer_reach)),
          offset(in_steps(layer.offset)) {}
    static Llrs in_steps(int fine) {
      return splat<typename Form::Number>(fine * Form::kSteps / ldpc::kStepsPerLlr);
    }
    Llrs inner_reach, outer_reach, offset;
  };

  void take(Llrs incoming) {
    signs_ ^= incoming;
    const Sizes size = magnitude(incoming);
    third_ = min(third_, max(second_, size));
    second_ = min(second_, max(least_, size));
    least_ = min(least_, size);
  }

  // Call once, after every edge has been taken.
  void solve(const Offsets& offsets) {
    const Llrs least = (Llrs)least_, second = (Llrs)second_, third = (Llrs)third_;
    const Llrs rest = box_plus(second, third, offsets.inner_reach);
    to_least_ = with_sign(signs_, max(rest - offsets.offset, Llrs{}));
    to_others_ = with_sign(signs_, box_plus(least, rest, offsets.outer_reach));
    if (kThreeReplies) to_second_ = with_sign(signs_, box_plus(least, third, offsets.inner_reach));
  }

  Llrs reply(Llrs incoming) const {
    const Sizes size = magnitude(incoming);
    const Llrs otherwise = kThreeReplies ? (size == second_ ? to_second_ : to_others_) : to_others_;
    return with_sign(incoming, size == least_ ? to_least_ : otherwise);
  }

  // How sure the check is that it holds: negative if the signs say that it does not.
  Llrs confidence() const { return to_others_; }

 private:
  using Sizes = Vector<typename Form::Size>;

  // In a larger check, a reply of its own for the second weakest edge is not worth its time.
  static constexpr bool kThreeReplies = kDegree <= ldpc::kMaxDegreeOfThreeReplies;

  static Sizes magnitude(Llrs x) { return (Sizes)(x < 0 ? -x : x); }

  static Llrs with_sign(Llrs sign, Llrs x) { return sign < 0 ? -x : x; }

  // a ⊞ b = min(a, b) - f(|a - b|) + f(a + b). Sum-product has f(x) = ln(1 + e^-x), and this has
  // max(reach - x, 0)² / 16.
  static Llrs box_plus(Llrs a, Llrs b, Llrs reach) {
    const Llrs low = min(a, b), room = reach - max(a, b);
    const Llrs near = max(room + low, Llrs{}), far = max(room - low, Llrs{});
    return low - Form::scaled_product(near - far, near + far);
  }

  Llrs signs_{};
  Sizes least_ = (Sizes)splat(Form::kMaxMessage), second_ = least_, third_ = least_;
  Llrs to_least_{}, to_second_{}, to_others_{};
};

}  // namespace neuralphy::NEURALPHY_TARGET
