// Matrix-based Renyi entropy (Liu et al., eq. 15 to 17) with the kernel exp(-d^2 / 2 sigma^2).
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace neuralphy {

struct Execution {
  std::size_t threads = 1;
  // Called on the calling thread between pieces of work. It stops the work by throwing.
  std::function<void()> poll;
};

// One row-major (samples, dimensions) matrix for each item of a batch, end to end.
struct Variable {
  const double* data;
  std::size_t dimensions;
  double sigma;  // Zero asks for the default width, which is found for each item.
};

// The indices of variables that are measured jointly: their Gram matrices are multiplied
// element by element.
using Group = std::vector<std::size_t>;

// LAPACK's dsterf: the eigenvalues of a symmetric tridiagonal matrix.
using TridiagonalSolver = void (*)(int* size, double* diagonal, double* below, int* status);

struct Order {
  double alpha;
  TridiagonalSolver solver;  // May be null unless `needs_eigenvalues(alpha)`.
};

bool needs_eigenvalues(double alpha);

// Writes (x - mean) / sigma for the first item and returns sigma. The default is
// sqrt(total variance) * samples^(-1 / (4 + dimensions)). Throws std::invalid_argument for samples
// that are not finite.
double standardise(const Variable& variable, std::size_t samples, double* out);

// Writes the entropy in bits of every group for every item, as (items, groups). Each variable's
// Gram matrix is computed once for an item. The result does not depend on the number of threads.
void entropies(const std::vector<Variable>& variables, std::size_t items, std::size_t samples,
               const std::vector<Group>& groups, Order order, const Execution& execution,
               double* bits);

// Products with K / size, where K is the Gram matrix of standardised samples, for estimators that
// cannot afford its spectrum. T is float or double. Unless `keep`, K is computed anew for each
// product and takes no memory.
template <typename T>
class GramOperator {
 public:
  GramOperator(const double* standardised, std::size_t samples, std::size_t dimensions, bool keep,
               const Execution& execution);
  ~GramOperator();

  std::size_t size() const;
  double squared_norm() const;  // Of K / size.
  // The width of block that makes the best use of a pass over K.
  std::size_t columns() const;
  // product = K block / size. Both are row-major (size, columns).
  void multiply(const T* block, double* product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace neuralphy
