// The little that the C++ tests need of a framework.
#pragma once

#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "neuralphy/instruction_set.hpp"

namespace neuralphy::test {

inline int failures = 0;

inline void check(bool condition, const std::string& what) {
  if (condition) return;
  std::printf("FAILED: %s\n", what.c_str());
  ++failures;
}

inline void check_near(double value, double expected, double tolerance, const std::string& what) {
  if (std::abs(value - expected) <= tolerance) return;
  std::printf("FAILED: %s: %.12g is not %.12g\n", what.c_str(), value, expected);
  ++failures;
}

inline std::vector<double> gaussians(std::size_t count, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal;
  std::vector<double> values(count);
  for (double& value : values) value = normal(generator);
  return values;
}

// Runs the tests with every build of the kernels that this CPU can run. Returns the exit status.
inline int run(std::initializer_list<void (*)()> tests) {
  for (const std::string& name : instruction_sets()) {
    std::printf("%s\n", name.c_str());
    use_instruction_set(name);
    for (const auto test : tests) test();
  }
  return failures != 0;
}

}  // namespace neuralphy::test
