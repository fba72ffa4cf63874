// The choice of vector instructions, made at run time so that one build serves every CPU.
#pragma once

#include <string>
#include <vector>

namespace neuralphy {

enum class InstructionSet { baseline, avx2, avx512 };

InstructionSet active_instruction_set();

// The names of the sets that this CPU runs, slowest first. The last is active at start-up.
std::vector<std::string> instruction_sets();

// Lets tests check every build of a kernel. Throws std::invalid_argument for an unsupported name.
void use_instruction_set(const std::string& name);

}  // namespace neuralphy
