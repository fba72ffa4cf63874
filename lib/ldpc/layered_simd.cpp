// The Z checks of a layer lie across the vector lanes.
//
// A column is kept rotated as the last layer that wrote it saw it, and is followed by a copy of
// its start. So a cyclic shift is one unaligned load, and every store is aligned. Lanes past Z
// repeat the first ones, and need no mask.
#include "ldpc/check_node.hpp"
#include "ldpc/kernels.hpp"

namespace neuralphy::NEURALPHY_TARGET {
namespace {

using namespace ldpc;

// Up to a vector of numbers; the other lanes are 0.
Floats load_some(const float* from, std::size_t count) {
  if (count >= kLanes<float>) return load(from);
  Floats some{};
  std::memcpy(&some, from, count * sizeof(float));
  return some;
}

void store_some(float* to, Floats some, std::size_t count) {
  if (count >= kLanes<float>) return store(to, some);
  std::memcpy(to, &some, count * sizeof(float));
}

Floats without_nan(Floats llrs) { return llrs == llrs ? llrs : Floats{}; }

template <typename Form>
Ints quantised(Floats llrs) {
  constexpr float kMost = Form::kMaxChannel;
  const Floats steps = min(max(without_nan(llrs) * -Form::kSteps, splat(-kMost)), splat(kMost));
  return __builtin_convertvector(steps + (kMost + 0.5f), Ints) - Form::kMaxChannel;
}

template <typename Mask>
bool any_lane(Mask mask) {
  const auto words = (Vector<std::uint64_t>)mask;
  std::uint64_t all = 0;
  for (std::size_t i = 0; i < kLanes<std::uint64_t>; ++i) all |= words[i];
  return all;
}

template <typename Form>
class Decoder {
  using Number = typename Form::Number;
  using Llrs = Vector<Number>;
  // As many numbers as a vector has floats.
  typedef Number Few __attribute__((vector_size(kLanes<float> * sizeof(Number))));

  static constexpr std::size_t kWidth = kLanes<Number>;
  // A check that is surer than this adds no more to the measure of progress.
  static constexpr Number kSure = 4 * Form::kSteps;

 public:
  explicit Decoder(const Graph& graph)
      : graph_(graph),
        z_(graph.lifting),
        vectors_((z_ + kWidth - 1) / kWidth),
        rings_((graph.column_count + kMaxRowDegree) * (vectors_ + 2)),
        messages_(graph.edge_count * vectors_),
        beliefs_(graph.column_count) {
    std::size_t rings = 0;
    const auto next_ring = [&] {
      return reinterpret_cast<Number*>(&rings_[rings++ * (vectors_ + 2)]);
    };
    for (std::size_t c = 0; c < graph.column_count; ++c) beliefs_[c].ring = next_ring();
    for (Number*& spare : spares_) spare = next_ring();
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      last_lanes_[lane] = (vectors_ - 1) * kWidth + lane < z_ ? -1 : 0;
    }
  }

  // `upcoming` are the LLRs of the next block, which are fetched while this one is decoded.
  void start(const float* llrs, const float* upcoming, std::size_t upcoming_count) {
    for (std::size_t c = 0; c < graph_.column_count; ++c) {
      const Column column = graph_.columns[c];
      Number* ring = beliefs_[c].ring;
      const float* from = llrs + column.first;
      for (std::size_t i = 0, sent = column.sent; i < sent; i += kLanes<float>) {
        const auto steps =
            __builtin_convertvector(quantised<Form>(load_some(from + i, sent - i)), Few);
        std::memcpy(ring + i, &steps, sizeof steps);
      }
      const Llrs rest = splat<Number>(column.shortened ? Form::kKnown : 0);
      for (std::size_t i = column.sent; i < z_; i += kWidth) store(ring + i, rest);
      close(ring);
      beliefs_[c].rotation = 0;
    }
    fresh_ = true;
    upcoming_ = upcoming;
    upcoming_count_ = upcoming_count;
  }

  // Updates every layer once. Returns the mean confidence of the checks, as an LLR.
  double iterate() {
    Ints total{};
    std::size_t first = 0;
    for (std::size_t l = 0; l < graph_.layer_count; first += graph_.layers[l++].degree) {
      prefetch(z_);
      const Ints pairs = (Ints)update(graph_.layers[l], first);
      total += (pairs >> 16) + ((Ints)((Vector<std::uint32_t>)pairs << 16) >> 16);
    }
    fresh_ = false;
    std::int64_t sum = 0;
    for (std::size_t lane = 0; lane < kLanes<std::int32_t>; ++lane) sum += total[lane];
    return double(sum) / (Form::kSteps * z_ * graph_.layer_count);
  }

  // Whether the hard decisions satisfy the core layers, with no bit left undecided.
  bool core_holds() const {
    const Edge* edges = graph_.edges + graph_.edge_count;
    for (std::size_t l = 1; l <= graph_.core_layers; ++l) {
      const int degree = graph_.layers[graph_.layer_count - l].degree;
      edges -= degree;
      for (std::size_t at = 0; at < z_; at += kWidth) {
        Llrs parity{}, undecided{};
        for (int e = 0; e < degree; ++e) {
          const Llrs belief = load(beliefs_[edges[e].column].ring + wrapped(lead(edges[e]) + at));
          parity ^= belief;
          undecided |= belief == 0;
        }
        if (any_lane((parity < 0) | undecided)) return false;
      }
    }
    return true;
  }

  void write_bits(std::uint8_t* bits, std::size_t k) {
    for (std::size_t c = 0; c * z_ < k; ++c) {
      const Number* __restrict beliefs = in_order(c);
      std::uint8_t* __restrict to = bits + c * z_;
      for (std::size_t i = 0, count = min(z_, k - c * z_); i < count; ++i) to[i] = beliefs[i] < 0;
    }
  }

  // What the checks said is added to the LLR as it was given, so clipping takes nothing from it.
  void write_posteriors(const float* llrs, float* posteriors) {
    for (std::size_t c = 0; c < graph_.column_count; ++c) {
      const Column column = graph_.columns[c];
      const Number* beliefs = in_order(c);
      const float* from = llrs + column.first;
      float* to = posteriors + column.first;
      for (std::size_t i = 0, sent = column.sent; i < sent; i += kLanes<float>) {
        Few steps;
        std::memcpy(&steps, beliefs + i, sizeof steps);
        const Floats given = load_some(from + i, sent - i);
        const Ints extrinsic = quantised<Form>(given) - __builtin_convertvector(steps, Ints);
        const Floats sum =
            without_nan(given) + __builtin_convertvector(extrinsic, Floats) / Form::kSteps;
        store_some(to + i, sum, sent - i);
      }
    }
  }

 private:
  // ring[i] is the posterior LLR of bit (i + rotation) mod Z.
  struct Beliefs {
    Number* ring;
    std::size_t rotation;
  };

  std::size_t wrapped(std::size_t at) const { return at < z_ ? at : at - z_; }

  void prefetch(std::size_t count) {
    constexpr std::size_t kCacheLine = 64 / sizeof(float);
    count = min(count, upcoming_count_);
    for (std::size_t i = 0; i < count; i += kCacheLine) __builtin_prefetch(upcoming_ + i, 0, 2);
    upcoming_ += count;
    upcoming_count_ -= count;
  }

  // Where in its column's ring the edge's first check reads.
  std::size_t lead(Edge edge) const {
    return wrapped(edge.shift + z_ - beliefs_[edge.column].rotation);
  }

  void close(Number* ring) const {
    const Llrs first = load(ring);
    for (std::size_t at = z_; at < z_ + kWidth; at += z_) store(ring + at, first);
  }

  // A column without its rotation, valid until the next call.
  const Number* in_order(std::size_t column) {
    const Number* ring = beliefs_[column].ring;
    const std::size_t from = lead({std::int32_t(column), 0});
    for (std::size_t at = 0; at < z_; at += kWidth) {
      store(spares_[0] + at, load(ring + wrapped(from + at)));
    }
    return spares_[0];
  }

  // Each degree has a loop of its own, so that a check's edges stay in registers.
  template <int kDegree = 2>
  Shorts update(const Layer& layer, std::size_t first_edge) {
    if constexpr (kDegree < kMaxRowDegree) {
      if (layer.degree != kDegree) return update<kDegree + 1>(layer, first_edge);
    }
    return update_checks<kDegree>(layer, first_edge);
  }

  template <int kDegree>
  [[gnu::noinline]] Shorts update_checks(const Layer& layer, std::size_t first_edge) {
    const std::size_t z = z_;
    const Number* from[kDegree];
    Number* to[kDegree];
    std::size_t turn[kDegree];  // From this check on, the edge reads round the end of its ring.
    for (int e = 0; e < kDegree; ++e) {
      const Edge edge = graph_.edges[first_edge + e];
      Beliefs& beliefs = beliefs_[edge.column];
      const std::size_t start = lead(edge);
      from[e] = beliefs.ring + start;
      turn[e] = z - start;
      to[e] = spares_[e];
      spares_[e] = beliefs.ring;
      beliefs = {to[e], std::size_t(edge.shift)};
    }
    const typename CheckNode<Form, kDegree>::Offsets offsets(layer);
    Llrs* messages = messages_.data() + first_edge * vectors_;
    // In the first iteration no check has said anything, which saves clearing the messages.
    const Llrs* said = fresh_ ? silence_ : messages;
    const std::size_t said_step = fresh_ ? 0 : kDegree;
    Shorts confidence{};
    Llrs latest{};
    for (std::size_t at = 0; at < z; at += kWidth, messages += kDegree, said += said_step) {
      CheckNode<Form, kDegree> check;
      Llrs incoming[kDegree];
#pragma GCC unroll 19
      for (int e = 0; e < kDegree; ++e) {
        incoming[e] = Form::minus(load(from[e] + (at < turn[e] ? at : at - z)), said[e]);
        check.take(incoming[e]);
      }
      check.solve(offsets);
#pragma GCC unroll 19
      for (int e = 0; e < kDegree; ++e) {
        const Llrs reply = check.reply(incoming[e]);
        messages[e] = reply;
        store(to[e] + at, Form::plus(incoming[e], reply));
      }
      confidence += Form::as_shorts(latest);
      latest = max(min(check.confidence(), splat(kSure)), splat<Number>(-kSure));
    }
    for (int e = 0; e < kDegree; ++e) close(to[e]);
    return confidence + Form::as_shorts(latest & last_lanes_);
  }

  const Graph& graph_;
  const std::size_t z_, vectors_;
  Buffer<Llrs> rings_, messages_;
  Buffer<Beliefs> beliefs_;
  Number* spares_[kMaxRowDegree];  // A layer writes into these, and leaves the rings that it read.
  const Llrs silence_[kMaxRowDegree] = {};
  bool fresh_ = true;
  const float* upcoming_ = nullptr;
  std::size_t upcoming_count_ = 0;
  Llrs last_lanes_;  // Which lanes of a layer's last vector are checks of their own.
};

template <typename Form>
void decode_all(const Graph& graph, const Limits& limits, const Blocks& blocks) {
  Decoder<Form> decoder(graph);
  for (std::size_t b = 0; b < blocks.count; ++b) {
    const float* llrs = blocks.llrs + b * blocks.n;
    decoder.start(llrs, llrs + blocks.n, b + 1 < blocks.count ? blocks.n : 0);
    int iterations = 0;
    double best = 0;
    bool valid = false;
    while (!valid && iterations < limits.iterations &&
           best >= limits.pace * (iterations - limits.grace)) {
      best = max(best, decoder.iterate());
      ++iterations;
      valid = decoder.core_holds();
    }
    blocks.iterations[b] = iterations;
    blocks.valid[b] = valid;
    decoder.write_bits(blocks.bits + b * blocks.k, blocks.k);
    if (blocks.posteriors) decoder.write_posteriors(llrs, blocks.posteriors + b * blocks.n);
  }
}

}  // namespace

void ldpc_decode_kernel(const Graph& graph, const Limits& limits, const Blocks& blocks) {
  (limits.coarse ? decode_all<Coarse> : decode_all<Fine>)(graph, limits, blocks);
}

}  // namespace neuralphy::NEURALPHY_TARGET
