// Layered decoding of a quasi-cyclic LDPC code, in fixed point. The caller describes the
// lifted graph, and where each column's channel LLRs lie; nothing here knows of 5G.
#pragma once

#include <cstddef>
#include <cstdint>

namespace neuralphy::ldpc {

inline constexpr int kStepsPerLlr = 16;
// With a longer reach, a small message could change its sign.
inline constexpr int kMaxReach = 4 * kStepsPerLlr;
inline constexpr int kMaxDegreeOfThreeReplies = 5;
inline constexpr int kMaxLifting = 1024;
inline constexpr int kMaxRowDegree = 19;
// No sum over a column of this many edges can overflow.
inline constexpr int kMaxColumnDegree = 30;

// Check i of the layer meets bit (i + shift) mod Z of the column.
struct Edge {
  std::int32_t column, shift;
};

// Z checks on the next `degree` edges. The others are in steps: see lib/ldpc/check_node.hpp.
struct Layer {
  std::int32_t degree, inner_reach, outer_reach, offset;
};

// The first `sent` bits of the column have their LLRs from `first` on in a block. The others are
// known to be 0 if `shortened`, and else unknown.
struct Column {
  std::int32_t first, sent, shortened;
};

struct Graph {
  std::size_t lifting;
  const Edge* edges;
  std::size_t edge_count;
  const Layer* layers;  // In the order of the schedule.
  std::size_t layer_count;
  const Column* columns;
  std::size_t column_count;
  std::size_t core_layers;  // A block is decoded when this many layers, the last ones, hold.
};

// After `grace` iterations a block is given up unless the mean confidence of its checks, as an LLR,
// has at some time reached `pace` for each iteration beyond those.
struct Limits {
  int iterations, grace;
  double pace;
  bool coarse = false;  // 8 bits for each LLR in place of 16: quicker, but its sums saturate.
};

struct Blocks {
  std::size_t count, n, k;
  const float* llrs;         // (count, n): ln(P(1)/P(0)). NaN counts as 0.
  std::uint8_t* bits;        // (count, k): the first k bits of the columns.
  float* posteriors;         // (count, n), or null.
  std::int32_t* iterations;  // (count,): how many were run.
  bool* valid;               // (count,): whether the core layers hold.
};

// Throws std::invalid_argument for a graph that does not fit the blocks.
void decode(const Graph& graph, const Limits& limits, const Blocks& blocks);

}  // namespace neuralphy::ldpc
