// Hard and soft decisions for any decoder whose log-likelihoods are linear or quadratic in the
// received symbol: the nearest point, a Gaussian for each point, or a network's output layer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace neuralphy {

// Row j of `weights` gives the score of label j as a dot product with the features
// (1, y_0 .. y_{n-1}), followed when `quadratic` by y_a * y_b for a <= b in row order.
struct Scores {
  const double* weights;
  std::size_t labels;
  std::size_t dimensions;
  bool quadratic;
};

// `count` received symbols, of float or double, `stride` numbers apart.
struct Symbols {
  const void* data;
  bool is_double;
  std::size_t count;
  std::size_t stride;
};

// What the scores are divided by: one value for all symbols (stride 0) or one for each (stride 1).
struct Temperatures {
  const double* data;
  std::size_t stride;
};

std::size_t feature_count(std::size_t dimensions, bool quadratic);

// The label of highest score; 0 for a symbol that is not finite.
void best_labels(const Scores& scores, const Symbols& symbols, std::int32_t* labels);

// ln(P(1)/P(0)) for each bit of the label, most significant first; zeros for a symbol that is
// not finite. The number of labels must be a power of two. `priors` is null, or LLRs in the shape
// of the result, which is then extrinsic: each bit's own prior is left out. NaN counts as 0.
void bit_llrs(const Scores& scores, const Symbols& symbols, const Temperatures& temperatures,
              const float* priors, float* llrs);

}  // namespace neuralphy
