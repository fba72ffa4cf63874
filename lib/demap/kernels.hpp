#pragma once

#include "dispatch.hpp"
#include "neuralphy/demap.hpp"

namespace neuralphy {

NEURALPHY_FOR_EACH_TARGET(void best_labels_kernel(const Scores&, const Symbols&,
                                                  std::int32_t* labels);
                          void bit_llrs_kernel(const Scores&, const Symbols&, const Temperatures&,
                                               const float* priors, float* llrs);)

}  // namespace neuralphy
