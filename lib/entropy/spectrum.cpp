// The entropy of a band matrix A of unit trace.

#include <cmath>
#include <limits>
#include <stdexcept>

#include "entropy/band.hpp"

namespace neuralphy {
namespace {

constexpr double kPi = 3.14159265358979323846;

// ln(1 + scale * x) / scale, which is x in the limit.
double scaled_log1p(double scale, double x) {
  return scale == 0 ? x : std::log1p(scale * x) / scale;
}

// With m = tr A^2 and psi(s) = ln det(I + A / s) - ln(1 + m / s) / m, for 0 < alpha < 3,
//
//   tr A^alpha = m^(alpha - 1) + alpha sin(pi alpha) / pi * integral of s^alpha psi(s) d(ln s).
//
// The trapezoidal rule converges as exp(-2 pi^2 / step), so 32 banded factorisations replace the
// eigenvalues, and the sine cancels the pole at alpha = 1. Returns nats.
double from_determinants(BandView band, double alpha, Team& team) {
  constexpr std::size_t kShifts = 32;
  double trace = 0, m = 0;
  for (const double* a = band.data; a < band.data + band.size * (band.width + 1);) {
    trace += *a, m += *a * *a, ++a;
    for (std::size_t k = 0; k < band.width; ++k, ++a) m += 2 * *a * *a;
  }
  m /= trace * trace;
  const double lowest = 1e-8 / band.size, highest = 1e3 * std::sqrt(m);
  const double step = std::log(highest / lowest) / (kShifts - 1);
  const double ratio = std::exp(step), weight_ratio = std::exp(alpha * step);
  double scales[kShifts] = {1 / (lowest * trace)}, psi[kShifts];
  for (std::size_t i = 1; i < kShifts; ++i) scales[i] = scales[i - 1] / ratio;
  team.run(kShifts / kShiftsAtOnce, [&](std::size_t task) {
    const Buffer<double> scratch((band.width + 1) * (band.width + 1) * kShiftsAtOnce);
    const std::size_t first = task * kShiftsAtOnce;
    NEURALPHY_DISPATCH(log_determinants)(band, scales + first, scratch.data(), psi + first);
  });

  const double first_weight = std::pow(lowest, alpha);
  double sum = 0, weight = first_weight / weight_ratio;
  for (std::size_t i = 0; i < kShifts; ++i) {
    psi[i] -= std::log1p(m * trace * scales[i]) / m;
    weight *= weight_ratio;
    sum += weight * psi[i];
  }
  // Both tails are summed in closed form: psi is linear in ln s below, and falls as s^-3 above.
  const double below = 1 / (weight_ratio - 1);
  sum += first_weight * below * (psi[0] + (psi[0] - psi[1]) * (1 + below));
  sum += weight * psi[kShifts - 1] / (std::exp((3 - alpha) * step) - 1);

  const double excess = alpha - 1;
  const double sinc = excess == 0 ? 1 : std::sin(kPi * excess) / (kPi * excess);
  return -std::log(m) - scaled_log1p(excess, -alpha * sinc * step * sum / std::pow(m, excess));
}

std::vector<double> eigenvalues(BandView band, TridiagonalSolver solver, Team& team) {
  std::vector<double> widened;
  if (band.width > 1) {
    widened.resize(band.size * (2 * kTile + 1));
    for (std::size_t j = 0; j < band.size; ++j) {
      std::copy_n(band.data + j * (kTile + 1), kTile + 1, &widened[j * (2 * kTile + 1)]);
    }
    for (std::size_t j = 0; j + 2 < band.size; ++j) {
      team.run(1, [&](auto) { NEURALPHY_DISPATCH(chase_bulge)(widened.data(), band.size, j); });
    }
    band = {widened.data(), band.size, 2 * kTile};
  }
  std::vector<double> diagonal(band.size), below(band.size);
  for (std::size_t j = 0; j < band.size; ++j) {
    diagonal[j] = band.data[j * (band.width + 1)];
    below[j] = band.data[j * (band.width + 1) + 1];
  }
  int size = int(band.size), status = 0;
  solver(&size, diagonal.data(), below.data(), &status);
  if (status != 0) throw std::runtime_error("the eigenvalues did not converge");
  return diagonal;
}

// Relative to the largest eigenvalue, so that no order overflows. Returns nats.
double from_eigenvalues(const std::vector<double>& eigenvalues, double alpha) {
  const auto [smallest, largest] = std::minmax_element(eigenvalues.begin(), eigenvalues.end());
  // A Gram matrix has no negative eigenvalue, so one shows the size of the rounding errors.
  const double noise =
      std::max(-2 * *smallest, 8 * std::numeric_limits<double>::epsilon() * *largest);
  double trace = 0, excess = 0;
  for (const double eigenvalue : eigenvalues) {
    if (eigenvalue <= noise) continue;
    const double relative = eigenvalue / *largest;
    trace += relative;
    excess += relative * std::expm1((alpha - 1) * std::log(relative));
  }
  return std::log(trace) + std::log1p(excess / trace) / (1 - alpha);
}

}  // namespace

bool needs_eigenvalues(double alpha) { return alpha < 1 || alpha > 2; }

double band_entropy(BandView band, Order order, Team& team) {
  const double nats = needs_eigenvalues(order.alpha)
                          ? from_eigenvalues(eigenvalues(band, order.solver, team), order.alpha)
                          : from_determinants(band, order.alpha, team);
  return std::clamp(nats / std::log(2.0), 0.0, std::log2(double(band.size)));
}

}  // namespace neuralphy
