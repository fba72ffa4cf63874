#include "neuralphy/demap.hpp"

#include "demap/kernels.hpp"

namespace neuralphy {

std::size_t feature_count(std::size_t dimensions, bool quadratic) {
  return 1 + dimensions + (quadratic ? dimensions * (dimensions + 1) / 2 : 0);
}

void best_labels(const Scores& scores, const Symbols& symbols, std::int32_t* labels) {
  NEURALPHY_DISPATCH(best_labels_kernel)(scores, symbols, labels);
}

void bit_llrs(const Scores& scores, const Symbols& symbols, const Temperatures& temperatures,
              const float* priors, float* llrs) {
  NEURALPHY_DISPATCH(bit_llrs_kernel)(scores, symbols, temperatures, priors, llrs);
}

}  // namespace neuralphy
