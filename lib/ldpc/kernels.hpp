#pragma once

#include "dispatch.hpp"
#include "neuralphy/ldpc.hpp"

namespace neuralphy {

NEURALPHY_FOR_EACH_TARGET(void ldpc_decode_kernel(const ldpc::Graph&, const ldpc::Limits&,
                                                  const ldpc::Blocks&);)

}  // namespace neuralphy
