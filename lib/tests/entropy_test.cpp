#include "neuralphy/entropy.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/check.hpp"

namespace neuralphy::test {
namespace {

constexpr double kPi = 3.14159265358979323846;

// Stands in for LAPACK: bisection on the count of negative pivots.
void bisect(int* size, double* diagonal, double* below, int* status) {
  std::vector<double> found(*size);
  for (int index = 0; index < *size; ++index) {
    double low = -1, high = *size + 1;
    while (high - low > 1e-14 * (0.01 + std::abs(high))) {
      const double middle = (low + high) / 2;
      int smaller = 0;
      double pivot = 1;
      for (int i = 0; i < *size; ++i) {
        pivot = diagonal[i] - middle - (i ? below[i - 1] * below[i - 1] / pivot : 0);
        if (pivot == 0) pivot = 1e-300;
        smaller += pivot < 0;
      }
      (smaller > index ? high : low) = middle;
    }
    found[index] = low;
  }
  std::copy(found.begin(), found.end(), diagonal);
  *status = 0;
}

double plain_entropy(const std::vector<double>& eigenvalues, double alpha) {
  double sum = 0;
  for (const double value : eigenvalues) {
    if (value > 1e-14) sum += alpha == 1 ? -value * std::log2(value) : std::pow(value, alpha);
  }
  return alpha == 1 ? sum : std::log2(sum) / (1 - alpha);
}

double entropy_of(const std::vector<double>& x, std::size_t dimensions, double sigma, double alpha,
                  const Execution& execution = {}) {
  double bits;
  entropies({{x.data(), dimensions, sigma}}, 1, x.size() / dimensions, {{0}}, {alpha, bisect},
            execution, &bits);
  return bits;
}

// Points spaced evenly on a circle have a circulant Gram matrix, whose spectrum is a cosine sum.
void circles_match_their_known_spectrum() {
  for (const std::size_t size : {1, 2, 3, 33, 100, 193, 257}) {
    for (const double sigma : {0.02, 0.5}) {
      std::vector<double> x, spectrum(size);
      for (std::size_t i = 0; i < size; ++i) {
        const double angle = 2 * kPi * i / size;
        x.insert(x.end(), {std::cos(angle), std::sin(angle)});
        const double kernel = std::exp((std::cos(angle) - 1) / (sigma * sigma)) / size;
        for (std::size_t k = 0; k < size; ++k) spectrum[k] += kernel * std::cos(angle * k);
      }
      for (const double alpha : {0.7, 1.0, 1.01, 1.8, 3.0}) {
        check_near(entropy_of(x, 2, sigma, alpha, {2, {}}), plain_entropy(spectrum, alpha), 1e-5,
                   "circle of " + std::to_string(size) + " at order " + std::to_string(alpha));
      }
    }
  }
}

void groups_in_a_batch_match_joined_coordinates() {
  for (const std::size_t size : {37, 200}) {
    constexpr std::size_t kItems = 5;
    const auto x = gaussians(kItems * size, 1), y = gaussians(kItems * size, 2);
    double bits[kItems][2];
    entropies({{x.data(), 1, 0.5}, {y.data(), 1, 0.5}}, kItems, size, {{1}, {0, 1}},
              {1.01, nullptr}, {3, {}}, bits[0]);
    for (std::size_t item = 0; item < kItems; ++item) {
      std::vector<double> alone, joined;
      for (std::size_t i = item * size; i < (item + 1) * size; ++i) {
        alone.push_back(y[i]);
        joined.insert(joined.end(), {x[i], y[i]});
      }
      check_near(bits[item][0], entropy_of(alone, 1, 0.5, 1.01), 1e-5, "one variable");
      check_near(bits[item][1], entropy_of(joined, 2, 0.5, 1.01), 1e-5, "two variables");
    }
  }
}

void threads_do_not_change_the_result() {
  const auto x = gaussians(300 * 5, 3);
  check(entropy_of(x, 5, 0, 1.01) == entropy_of(x, 5, 0, 1.01, {4, {}}), "one thread and four");
}

template <typename T>
void products_match_the_plain_sum() {
  for (const std::size_t size : {5, 530}) {
    for (const bool keep : {false, true}) {
      const auto x = gaussians(size, 4);
      GramOperator<T> gram(x.data(), size, 1, keep, {3, {}});
      const std::size_t columns = gram.columns();
      const auto drawn = gaussians(size * columns, 5);
      const std::vector<T> block(drawn.begin(), drawn.end());
      std::vector<double> product(size * columns);
      gram.multiply(block.data(), product.data());
      double squares = 0;
      for (std::size_t i = 0; i < size; ++i) {
        double sum = 0;
        for (std::size_t j = 0; j < size; ++j) {
          const double element = std::exp(-(x[i] - x[j]) * (x[i] - x[j]) / 2) / size;
          squares += element * element;
          sum += element * drawn[j * columns + i % columns];
        }
        check_near(product[i * columns + i % columns], sum, sizeof(T) == 4 ? 1e-6 : 1e-14, "K v");
      }
      check_near(gram.squared_norm(), squares, 1e-6, "squared norm");
    }
  }
}

template <typename Error, typename Work>
bool throws(Work work) {
  try {
    work();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void failures_reach_the_caller() {
  auto x = gaussians(400 * 3, 6);
  struct Interrupted {};
  const auto interrupt = [] { throw Interrupted{}; };
  check(throws<Interrupted>([&] { entropy_of(x, 3, 0, 1.01, {3, interrupt}); }), "interruption");
  x[700] = NAN;
  double bits[8];
  const auto batch = [&] {
    entropies({{x.data(), 3, 0}}, 8, 50, {{0}}, {1, nullptr}, {3, {}}, bits);
  };
  check(throws<std::invalid_argument>(batch), "NaN in a batch");
}

}  // namespace
}  // namespace neuralphy::test

int main() {
  using namespace neuralphy::test;
  return run({circles_match_their_known_spectrum, groups_in_a_batch_match_joined_coordinates,
              threads_do_not_change_the_result, products_match_the_plain_sum<float>,
              products_match_the_plain_sum<double>, failures_reach_the_caller});
}
