#include "neuralphy/instruction_set.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace neuralphy {
namespace {

std::atomic<InstructionSet>& active() {
  static std::atomic<InstructionSet> set{
      static_cast<InstructionSet>(instruction_sets().size() - 1)};
  return set;
}

}  // namespace

InstructionSet active_instruction_set() { return active(); }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"baseline"};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
  names.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    names.push_back("avx512");
  }
#endif
  return names;
}

void use_instruction_set(const std::string& name) {
  const auto names = instruction_sets();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("this CPU does not run " + name);
  active() = static_cast<InstructionSet>(found - names.begin());
}

}  // namespace neuralphy
