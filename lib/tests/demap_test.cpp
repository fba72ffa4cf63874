#include "neuralphy/demap.hpp"

#include <algorithm>

#include "tests/check.hpp"

namespace neuralphy::test {
namespace {

std::vector<double> plain_scores(const Scores& scores, const double* y) {
  std::vector<double> features{1};
  features.insert(features.end(), y, y + scores.dimensions);
  for (std::size_t a = 0; scores.quadratic && a < scores.dimensions; ++a) {
    for (std::size_t b = a; b < scores.dimensions; ++b) features.push_back(y[a] * y[b]);
  }
  std::vector<double> result(scores.labels);
  for (std::size_t i = 0; i < scores.labels * features.size(); ++i) {
    result[i / features.size()] += scores.weights[i] * features[i % features.size()];
  }
  return result;
}

// Every buffer has exactly the size needed, so the sanitiser sees a vector that overruns it.
template <typename T>
void check_decisions(std::size_t bits, std::size_t dimensions, bool quadratic, std::size_t count,
                     bool with_priors) {
  const std::size_t labels = std::size_t(1) << bits, stride = dimensions + dimensions % 2;
  const auto weights = gaussians(labels * feature_count(dimensions, quadratic), 1);
  const auto drawn = gaussians(count ? (count - 1) * stride + dimensions : 0, 2);
  const std::vector<T> y(drawn.begin(), drawn.end());
  const std::vector<double> temperatures(count, 2.0);
  const Scores scores{weights.data(), labels, dimensions, quadratic};
  const Symbols symbols{y.data(), sizeof(T) == 8, count, stride};
  std::vector<std::int32_t> best(count);
  std::vector<float> llrs(count * bits);
  const auto drawn_priors = gaussians(with_priors ? count * bits : 0, 3);
  const std::vector<float> priors(drawn_priors.begin(), drawn_priors.end());
  best_labels(scores, symbols, best.data());
  bit_llrs(scores, symbols, {temperatures.data(), 1}, with_priors ? priors.data() : nullptr,
           llrs.data());

  for (std::size_t i = 0; i < count; ++i) {
    const auto plain = plain_scores(scores, &drawn[i * stride]);
    check_near(plain[best[i]], *std::max_element(plain.begin(), plain.end()), 1e-4, "best score");
    for (std::size_t bit = 0; bit < bits; ++bit) {
      double sums[2] = {};
      for (std::size_t label = 0; label < labels; ++label) {
        double score = plain[label] / temperatures[i];
        for (std::size_t other = 0; with_priors && other < bits; ++other) {
          if (other != bit && label >> (bits - 1 - other) & 1) score += priors[i * bits + other];
        }
        sums[label >> (bits - 1 - bit) & 1] += std::exp(score);
      }
      check_near(llrs[i * bits + bit], std::log(sums[1] / sums[0]), 1e-3, "LLR");
    }
  }
}

void ragged_sizes_match_the_formula() {
  for (const std::size_t count : {0, 1, 7, 17, 67}) {
    for (const std::size_t bits : {1, 3, 6}) {
      for (const std::size_t dimensions : {1, 2, 3, 7}) {
        check_decisions<float>(bits, dimensions, false, count, false);
        check_decisions<float>(bits, dimensions, false, count, true);
        check_decisions<double>(bits, dimensions, true, count, false);
      }
    }
  }
}

}  // namespace
}  // namespace neuralphy::test

int main() { return neuralphy::test::run({neuralphy::test::ragged_sizes_match_the_formula}); }
