// One symbol to a vector lane, so that the same loops serve every M and N.
#include "demap/kernels.hpp"
#include "demap/log_sum.hpp"
#include "simd.hpp"

namespace neuralphy::NEURALPHY_TARGET {
namespace {

constexpr std::size_t kBatch = kLanes<float>;
constexpr double kLn2 = 0.6931471805599453;
// Coordinates and log-likelihoods are held to this, so that nothing overflows.
constexpr double kHuge = 1e30;
// Below this size, float rounds a log-likelihood by less than 1e-3.
constexpr float kFloatRange = 4000;
// A prior LLR is held to this, so that taking it off again leaves three decimal places.
constexpr float kCertain = 1000;

using HalfFloats [[gnu::vector_size(kVectorBytes / 2)]] = float;

template <typename V>
V magnitude(V x) {
  return max(x, -x);
}

template <typename V>
bool all_lanes(V mask) {
  auto all = mask[0];
  for (std::size_t lane = 1; lane < sizeof mask / sizeof all; ++lane) all &= mask[lane];
  return all;
}

// Symbols side by side in precision Real, and the score of each label for them.
// kFeatures is the number of features where that is known when compiling, and otherwise 0.
template <typename Real, std::size_t kFeatures>
class Scorer {
 public:
  using V = Vector<Real>;

  explicit Scorer(const Scores& scores)
      : dimensions_(kFeatures ? (scores.quadratic ? 2 : kFeatures - 1) : scores.dimensions),
        quadratic_(scores.quadratic),
        count_(feature_count(scores.dimensions, scores.quadratic)),
        weights_(scores.labels * count()),
        largest_weights_(count()),
        features_(count()) {
    for (std::size_t f = 0; f < count(); ++f) {
      largest_weights_[f] = 0;
      features_[f] = V{};
    }
    for (std::size_t j = 0; j < scores.labels; ++j) {
      for (std::size_t f = 0; f < count(); ++f) {
        const Real weight = weights_[j * count() + f] = scores.weights[j * count() + f];
        largest_weights_[f] = max(largest_weights_[f], magnitude(weight));
      }
    }
  }

  // Takes the symbols from `first` on. Lanes past the end repeat the last symbol.
  void take(const Symbols& symbols, std::size_t first) {
    if (symbols.is_double) {
      gather(static_cast<const double*>(symbols.data), symbols, first);
    } else {
      gather(static_cast<const float*>(symbols.data), symbols, first);
    }
    if constexpr (sizeof(Real) == sizeof(double)) tame();
    if (!quadratic_) return;
    std::size_t f = 1 + dimensions_;
    for (std::size_t a = 1; a <= dimensions_; ++a) {
      for (std::size_t b = a; b <= dimensions_; ++b) features_[f++] = features_[a] * features_[b];
    }
  }

  // The largest that a score or its partial sums can be; NaN for a symbol that is not finite.
  V bound() const {
    V sum = splat(largest_weights_[0]);
    for (std::size_t f = 1; f < count(); ++f) sum += largest_weights_[f] * magnitude(features_[f]);
    return sum;
  }

  // Calls visit(label, score) for each label in order.
  template <typename Visit>
  void each_score(std::size_t labels, Visit visit) const {
    // A local copy stays in registers.
    V local[kFeatures + 1];
    for (std::size_t f = 0; f < kFeatures; ++f) local[f] = features_[f];
    const V* features = kFeatures ? local : features_.data();
    const std::size_t features_count = count();
    const Real* weights = weights_.data();
    for (std::size_t j = 0; j < labels; ++j, weights += features_count) {
      V score = splat(weights[0]);
      for (std::size_t f = 1; f < features_count; ++f) score += weights[f] * features[f];
      visit(j, score);
    }
  }

  // 1 in the lanes whose symbols are finite and 0 in the others. Double precision only.
  V usable() const { return features_[0]; }

 private:
  std::size_t count() const { return kFeatures ? kFeatures : count_; }

  template <typename Input>
  void gather(const Input* data, const Symbols& symbols, std::size_t first) {
    const Input* rows[kLanes<Real>];
    for (std::size_t lane = 0; lane < kLanes<Real>; ++lane) {
      rows[lane] = data + min(first + lane, symbols.count - 1) * symbols.stride;
    }
    for (std::size_t d = 0; d < dimensions_; ++d) {
      V coordinate{};
      for (std::size_t lane = 0; lane < kLanes<Real>; ++lane) coordinate[lane] = rows[lane][d];
      features_[1 + d] = coordinate;
    }
  }

  // Zeroes symbols that are not finite, and draws huge ones in along their direction.
  void tame() {
    V total{};
    for (std::size_t d = 1; d <= dimensions_; ++d) total += magnitude(features_[d]) * 0x1p-32;
    features_[0] = splat(1.0);
    if (all_lanes(total < kHuge)) return;
    const auto finite = total < __builtin_inf();
    const V shrink = min(splat(1.0), kHuge / total);
    features_[0] = finite ? features_[0] : V{};
    for (std::size_t d = 1; d <= dimensions_; ++d) {
      features_[d] = finite ? features_[d] * shrink : V{};
    }
  }

  const std::size_t dimensions_;
  const bool quadratic_;
  const std::size_t count_;
  Buffer<Real> weights_;
  Buffer<Real> largest_weights_;
  Buffer<V> features_;
};

template <std::size_t kFeatures>
struct BestLabels {
  static void run(const Scores& scores, const Symbols& symbols, std::int32_t* labels) {
    Scorer<double, kFeatures> scorer(scores);
    for (std::size_t first = 0; first < symbols.count; first += kLanes<double>) {
      scorer.take(symbols, first);
      Doubles top = splat(-__builtin_inf()), best{}, label{};
      scorer.each_score(scores.labels, [&](std::size_t, Doubles score) {
        best = score > top ? label : best;
        top = max(top, score);
        label += 1.0;
      });
      best *= scorer.usable();
      const std::size_t lanes = min(kLanes<double>, symbols.count - first);
      for (std::size_t lane = 0; lane < lanes; ++lane) labels[first + lane] = best[lane];
    }
  }
};

// The base-2 log-likelihoods of a batch: in float where that is exact enough, else in double.
template <std::size_t kFeatures>
class Likelihoods {
 public:
  explicit Likelihoods(const Scores& scores)
      : labels_(scores.labels), narrow_(scores), wide_(scores), values_(labels_), raw_(labels_) {}

  Floats* of(const Symbols& symbols, std::size_t first, const Doubles (&gains)[2]) {
    Floats gain;
    set_half(gain, 0, gains[0]);
    set_half(gain, 1, gains[1]);
    narrow_.take(symbols, first);
    Floats* values = values_.data();
    const Floats bound = narrow_.bound();
    if (all_lanes((bound * gain < kFloatRange) & (bound > 1e-20f))) {
      narrow_.each_score(labels_, [=](std::size_t j, Floats score) { values[j] = score * gain; });
    } else {
      for (int half = 0; half < 2; ++half) {
        wide_.take(symbols, first + half * kLanes<double>);
        fill_half(half, gains[half]);
      }
    }
    return values;
  }

 private:
  static void set_half(Floats& to, int half, Doubles from) {
    const HalfFloats narrowed = __builtin_convertvector(from, HalfFloats);
    std::memcpy(reinterpret_cast<char*>(&to) + half * sizeof narrowed, &narrowed, sizeof narrowed);
  }

  // Taking off the top score before narrowing keeps the differences that decide the bits.
  void fill_half(int half, Doubles gain) {
    Doubles top = splat(-__builtin_inf());
    Doubles* raw = raw_.data();
    wide_.each_score(labels_, [&](std::size_t j, Doubles score) {
      raw[j] = score;
      top = max(top, score);
    });
    gain = wide_.usable() > 0.0 ? min(gain, splat(1e300)) : Doubles{};
    Floats* values = values_.data();
    for (std::size_t j = 0, labels = labels_; j < labels; ++j) {
      set_half(values[j], half, max((raw[j] - top) * gain, splat(-kHuge)));
    }
  }

  const std::size_t labels_;
  Scorer<float, kFeatures> narrow_;
  Scorer<double, kFeatures> wide_;
  Buffer<Floats> values_;
  Buffer<Doubles> raw_;
};

// Prior LLRs (lanes, bits) to a vector for each bit, in base 2.
void gather_priors(const float* priors, int bits, std::size_t lanes, Floats* known) {
  for (int bit = 0; bit < bits; ++bit) {
    Floats prior{};
    for (std::size_t lane = 0; lane < lanes; ++lane) prior[lane] = priors[lane * bits + bit];
    prior = prior == prior ? min(max(prior, splat(-kCertain)), splat(kCertain)) : Floats{};
    known[bit] = prior * static_cast<float>(1 / kLn2);
  }
}

// A label pays for each prior that it contradicts, so the likely labels keep their precision.
void add_priors(const Floats* known, int bits, Floats paid, Floats* values) {
  const Floats as_zero = paid - max(*known, Floats{}), as_one = paid + min(*known, Floats{});
  if (bits == 1) {
    values[0] += as_zero;
    values[1] += as_one;
    return;
  }
  add_priors(known + 1, bits - 1, as_zero, values);
  add_priors(known + 1, bits - 1, as_one, values + (std::size_t(1) << (bits - 1)));
}

template <std::size_t kFeatures>
struct BitLlrs {
  static void run(const Scores& scores, const Symbols& symbols, const Temperatures& temperatures,
                  const float* priors, float* llrs) {
    const int bits = __builtin_ctzll(scores.labels);
    Likelihoods<kFeatures> likelihoods(scores);
    Doubles gains[2] = {};
    Floats ratios[kMaxBits], known[kMaxBits] = {};
    for (std::size_t first = 0; first < symbols.count; first += kBatch) {
      if (first == 0 || temperatures.stride) {
        for (std::size_t lane = 0; lane < kBatch; ++lane) {
          const std::size_t i = min(first + lane, symbols.count - 1) * temperatures.stride;
          gains[lane / kLanes<double>][lane % kLanes<double>] = temperatures.data[i];
        }
        for (Doubles& gain : gains) gain = (1 / kLn2) / gain;
      }
      const std::size_t lanes = min(kBatch, symbols.count - first);
      Floats* values = likelihoods.of(symbols, first, gains);
      if (priors) {
        gather_priors(priors + first * bits, bits, lanes, known);
        add_priors(known, bits, Floats{}, values);
      }
      log2_ratios(bits, values, ratios);
      for (int bit = 0; bit < bits; ++bit) {
        const Floats llr = (ratios[bit] - known[bit]) * static_cast<float>(kLn2);
        float* to = llrs + first * bits + bit;
        for (std::size_t lane = 0; lane < lanes; ++lane) to[lane * bits] = llr[lane];
      }
    }
  }
};

// The common shapes get loops of fixed length.
template <template <std::size_t> class Kernel, typename... Arguments>
void run_for_shape(const Scores& scores, const Arguments&... arguments) {
  if (scores.dimensions == 2) {
    return scores.quadratic ? Kernel<6>::run(scores, arguments...)
                            : Kernel<3>::run(scores, arguments...);
  }
  if (scores.dimensions == 4 && !scores.quadratic) return Kernel<5>::run(scores, arguments...);
  Kernel<0>::run(scores, arguments...);
}

}  // namespace

void best_labels_kernel(const Scores& scores, const Symbols& symbols, std::int32_t* labels) {
  run_for_shape<BestLabels>(scores, symbols, labels);
}

void bit_llrs_kernel(const Scores& scores, const Symbols& symbols, const Temperatures& temperatures,
                     const float* priors, float* llrs) {
  run_for_shape<BitLlrs>(scores, symbols, temperatures, priors, llrs);
}

}  // namespace neuralphy::NEURALPHY_TARGET
