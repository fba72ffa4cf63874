#include "neuralphy/ldpc.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/check.hpp"

namespace neuralphy::test {
namespace {

constexpr int kReach = 56, kOffset = 1;

// A random quasi-cyclic graph with a layer of every degree, whose last column is partly sent.
struct Code {
  explicit Code(std::size_t z) : z(z) {
    std::mt19937 generator(z);
    std::vector<int> order(kColumns);
    for (int c = 0; c < kColumns; ++c) {
      order[c] = c;
      const int sent = c == 0 ? 0 : c == kColumns - 1 ? z / 2 : z;
      columns.push_back({int(n), sent, c == kColumns - 1});
      n += sent;
    }
    for (int degree = 2; degree <= ldpc::kMaxRowDegree; ++degree) {
      std::shuffle(order.begin(), order.end(), generator);
      layers.push_back({degree, kReach, kReach - 4, kOffset});
      for (int e = 0; e < degree; ++e) edges.push_back({order[e], int(generator() % z)});
    }
  }

  ldpc::Graph graph() const {
    return {z, edges.data(), edges.size(), layers.data(), layers.size(), columns.data(), kColumns,
            4};
  }

  static constexpr int kColumns = 30;
  std::size_t z, n = 0;
  std::vector<ldpc::Edge> edges;
  std::vector<ldpc::Layer> layers;
  std::vector<ldpc::Column> columns;
};

int box_plus(int a, int b, int reach) {
  const auto square = [=](int x) { return x < reach ? (reach - x) * (reach - x) : 0; };
  return std::min(a, b) - (square(std::abs(a - b)) - square(a + b) + 128) / 256;
}

void update_check(const ldpc::Layer& layer, const std::vector<int*>& beliefs, int* messages) {
  std::vector<int> sizes(3, 62 * ldpc::kStepsPerLlr);
  bool odd = false;
  for (int e = 0; e < layer.degree; ++e) {
    *beliefs[e] -= messages[e];
    sizes.push_back(std::abs(*beliefs[e]));
    odd ^= *beliefs[e] < 0;
  }
  std::sort(sizes.begin(), sizes.end());
  const int rest = box_plus(sizes[1], sizes[2], layer.inner_reach);
  for (int e = 0; e < layer.degree; ++e) {
    const int size = std::abs(*beliefs[e]);
    int reply = box_plus(sizes[0], rest, layer.outer_reach);
    if (size == sizes[1] && layer.degree <= ldpc::kMaxDegreeOfThreeReplies) {
      reply = box_plus(sizes[0], sizes[2], layer.inner_reach);
    }
    if (size == sizes[0]) reply = std::max(rest - layer.offset, 0);
    messages[e] = odd != (*beliefs[e] < 0) ? -reply : reply;
    *beliefs[e] += messages[e];
  }
}

// The same decoder, one check at a time. The LLRs must be whole steps, and within the limit.
std::vector<float> plain_posteriors(const Code& code, const float* llrs, int iterations) {
  std::vector<int> beliefs, messages(code.edges.size() * code.z);
  for (const ldpc::Column& column : code.columns) {
    for (int i = 0; i < int(code.z); ++i) {
      const int unsent = column.shortened ? 124 * ldpc::kStepsPerLlr : 0;
      beliefs.push_back(i < column.sent ? llrs[column.first + i] * -ldpc::kStepsPerLlr : unsent);
    }
  }
  while (iterations--) {
    const ldpc::Edge* edges = code.edges.data();
    int* said = messages.data();
    for (const ldpc::Layer& layer : code.layers) {
      for (std::size_t i = 0; i < code.z; ++i, said += layer.degree) {
        std::vector<int*> met;
        for (int e = 0; e < layer.degree; ++e) {
          met.push_back(&beliefs[edges[e].column * code.z + (i + edges[e].shift) % code.z]);
        }
        update_check(layer, met, said);
      }
      edges += layer.degree;
    }
  }
  std::vector<float> posteriors(beliefs.begin() + code.z, beliefs.begin() + code.z + code.n);
  for (float& posterior : posteriors) posterior /= -ldpc::kStepsPerLlr;
  return posteriors;
}

// Every buffer has exactly the size needed, so the sanitiser sees a vector that overruns it.
void every_lifting_matches_the_plain_decoder() {
  constexpr std::size_t kBlocks = 3;
  for (const std::size_t z : {2, 3, 7, 8, 15, 16, 26, 32, 33, 64, 104}) {
    const Code code(z);
    const std::size_t n = code.n, k = 3 * z - 1;
    std::vector<float> llrs, posteriors(kBlocks * n);
    for (const double noise : gaussians(kBlocks * n, z)) {
      // The blocks are hopeless, decodable, and so strong that messages saturate.
      const double llr = llrs.size() < n       ? 3 * noise
                         : llrs.size() < 2 * n ? 3 * noise - 4
                                               : 20 * noise - 40;
      llrs.push_back(std::round(std::clamp(llr, -48.0, 48.0) * 16) / 16);
    }
    std::vector<std::uint8_t> bits(kBlocks * k);
    std::int32_t iterations[kBlocks];
    bool valid[kBlocks];
    ldpc::decode(code.graph(), {6, 6, 0},
                 {kBlocks, n, k, llrs.data(), bits.data(), posteriors.data(), iterations, valid});
    for (std::size_t b = 0; b < kBlocks; ++b) {
      const auto plain = plain_posteriors(code, &llrs[b * n], iterations[b]);
      const std::string where = " of block " + std::to_string(b) + ", Z = " + std::to_string(z);
      check(std::equal(plain.begin(), plain.end(), &posteriors[b * n]), "posteriors" + where);
      for (std::size_t i = z; i < k; ++i)
        check(bits[b * k + i] == (plain[i - z] > 0), "bit" + where);
    }
    check(valid[2], "a strong block is decoded");
    check(z < 8 || !valid[0], "noise is no codeword");

    std::vector<float> coarse(kBlocks * n);
    ldpc::decode(code.graph(), {1, 1, 0, true},
                 {kBlocks, n, k, llrs.data(), bits.data(), coarse.data(), iterations, valid});
    const auto plain = plain_posteriors(code, llrs.data(), 1);
    std::size_t near = 0;
    for (std::size_t i = 0; i < n; ++i) near += std::abs(coarse[i] - plain[i]) < 0.4;
    check(near > 0.8 * n, "8 bits differ only where they saturate, Z = " + std::to_string(z));
  }
}

void a_graph_that_would_overrun_is_refused() {
  for (const auto spoil : std::initializer_list<void (*)(Code&)>{
           [](Code& code) { code.edges[5].column = Code::kColumns; },
           [](Code& code) { code.edges[5].shift = code.z; },
           [](Code& code) { code.layers[0].degree += 1; },
           [](Code& code) { code.columns.back().first = code.n; }}) {
    Code code(8);
    spoil(code);
    try {
      ldpc::decode(code.graph(), {1, 1, 0},
                   {0, code.n, 0, nullptr, nullptr, nullptr, nullptr, nullptr});
      check(false, "a spoiled graph is refused");
    } catch (const std::invalid_argument&) {
    }
  }
}

}  // namespace
}  // namespace neuralphy::test

int main() {
  using namespace neuralphy::test;
  return run({every_lifting_matches_the_plain_decoder, a_graph_that_would_overrun_is_refused});
}
