#include "neuralphy/ldpc.hpp"

#include <stdexcept>
#include <string>
#include <vector>

#include "ldpc/kernels.hpp"

namespace neuralphy::ldpc {
namespace {

void require_within(std::int64_t value, std::int64_t lowest, std::int64_t highest,
                    const char* what) {
  if (value < lowest || value > highest) {
    throw std::invalid_argument(std::string(what) + " is out of range");
  }
}

void check(const Graph& graph, const Blocks& blocks) {
  require_within(graph.lifting, 1, kMaxLifting, "the lifting size");
  require_within(graph.core_layers, 1, graph.layer_count, "the number of core layers");
  require_within(blocks.k, 0, graph.column_count * graph.lifting, "k");
  std::size_t edges = 0;
  for (const Layer* layer = graph.layers; layer < graph.layers + graph.layer_count; ++layer) {
    require_within(layer->degree, 2, kMaxRowDegree, "a layer's degree");
    for (const int steps : {layer->inner_reach, layer->outer_reach, layer->offset}) {
      require_within(steps, 0, kMaxReach, "a layer's offset");
    }
    edges += layer->degree;
  }
  require_within(edges, graph.edge_count, graph.edge_count, "the sum of the layers' degrees");
  std::vector<int> degrees(graph.column_count);
  for (const Edge* edge = graph.edges; edge < graph.edges + edges; ++edge) {
    require_within(edge->column, 0, graph.column_count - 1, "an edge's column");
    require_within(edge->shift, 0, graph.lifting - 1, "an edge's shift");
    require_within(++degrees[edge->column], 0, kMaxColumnDegree, "a column's degree");
  }
  for (std::size_t c = 0; c < graph.column_count; ++c) {
    const Column& column = graph.columns[c];
    require_within(column.sent, 0, graph.lifting, "a column's number of sent bits");
    require_within(column.first, 0, std::int64_t(blocks.n) - column.sent, "a column's first bit");
  }
}

}  // namespace

void decode(const Graph& graph, const Limits& limits, const Blocks& blocks) {
  check(graph, blocks);
  NEURALPHY_DISPATCH(ldpc_decode_kernel)(graph, limits, blocks);
}

}  // namespace neuralphy::ldpc
