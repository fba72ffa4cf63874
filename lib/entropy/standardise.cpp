#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "neuralphy/entropy.hpp"

namespace neuralphy {

double standardise(const Variable& variable, std::size_t samples, double* out) {
  const std::size_t dimensions = variable.dimensions;
  std::vector<double> means(dimensions), extents(dimensions), squares(dimensions);
  const auto for_each_element = [&](auto visit) {
    for (std::size_t i = 0; i < samples * dimensions; i += dimensions) {
      for (std::size_t k = 0; k < dimensions; ++k) visit(i + k, k);
    }
  };
  // Offsets from the first sample are exact for data far from the origin, and zero for a constant.
  const double share = 1.0 / samples;
  for_each_element([&](std::size_t i, std::size_t k) {
    out[i] = variable.data[i] - variable.data[k];
    means[k] += share * out[i];
    extents[k] = std::max(extents[k], std::abs(out[i]));
  });
  if (!std::all_of(means.begin(), means.end(), [](double mean) { return std::isfinite(mean); })) {
    throw std::invalid_argument("the samples hold NaN or infinity");
  }
  const double extent = *std::max_element(extents.begin(), extents.end());
  if (extent < std::numeric_limits<double>::min()) return variable.sigma;

  // In units of the extent, no square overflows or underflows.
  const double unit = 1 / extent;
  for_each_element([&](std::size_t i, std::size_t k) {
    out[i] = (out[i] - means[k]) * unit;
    squares[k] += out[i] * out[i];
  });
  const double variance = share * std::accumulate(squares.begin(), squares.end(), 0.0);
  const double width = variable.sigma > 0
                           ? variable.sigma / extent
                           : std::sqrt(variance) * std::pow(samples, -1.0 / (4 + dimensions));
  // Past this scale, any two samples that a double can tell apart have a kernel of zero.
  const double scale = std::min(1 / width, 1e100);
  for (std::size_t i = 0; i < samples * dimensions; ++i) out[i] *= scale;
  return variable.sigma > 0 ? variable.sigma : width * extent;
}

}  // namespace neuralphy
