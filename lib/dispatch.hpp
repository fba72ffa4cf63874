// Calls into the *_simd.cpp files, which are compiled once for each instruction set with their
// code in the namespace neuralphy::NEURALPHY_TARGET.
#pragma once

#include "neuralphy/instruction_set.hpp"

#if defined(__x86_64__)

// Repeats declarations in the namespace of each instruction set.
#define NEURALPHY_FOR_EACH_TARGET(...) \
  namespace baseline {                 \
  __VA_ARGS__                          \
  }                                    \
  namespace avx2 {                     \
  __VA_ARGS__                          \
  }                                    \
  namespace avx512 {                   \
  __VA_ARGS__                          \
  }

// The build of `name` for the active instruction set.
#define NEURALPHY_DISPATCH(name)                                     \
  (active_instruction_set() == InstructionSet::avx512 ? avx512::name \
   : active_instruction_set() == InstructionSet::avx2 ? avx2::name   \
                                                      : baseline::name)

#else

#define NEURALPHY_FOR_EACH_TARGET(...) \
  namespace baseline {                 \
  __VA_ARGS__                          \
  }
#define NEURALPHY_DISPATCH(name) baseline::name

#endif
