// Storage for tiled matrices and samples.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

#include "entropy/kernels.hpp"

namespace neuralphy {

template <typename T>
const TileKernels<T>& tile_kernels() {
  const Kernels& all = NEURALPHY_DISPATCH(kernels)();
  if constexpr (std::is_same_v<T, float>) {
    return all.floats;
  } else {
    return all.doubles;
  }
}

constexpr std::size_t ceil_divide(std::size_t a, std::size_t b) { return (a + b - 1) / b; }
constexpr std::size_t triangle(std::size_t rows) { return rows * (rows + 1) / 2; }

// Uninitialised memory, aligned for the widest vector.
template <typename T>
class Buffer {
 public:
  explicit Buffer(std::size_t count) {
    constexpr std::size_t kHugePage = 2 << 20;
    const std::size_t alignment = count * sizeof(T) >= kHugePage ? kHugePage : 64;
    const std::size_t bytes = count * sizeof(T);
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
    data_.reset(static_cast<T*>(memory));
#ifdef MADV_HUGEPAGE
    // Faulting in small pages would take longer than computing the Gram matrix.
    if (alignment == kHugePage) madvise(data_.get(), bytes, MADV_HUGEPAGE);
#endif
  }

  T* data() const { return data_.get(); }
  T* tile(std::size_t index) const { return data() + index * kTileArea; }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };
  std::unique_ptr<T, Free> data_;
};

// The tiles on and below the diagonal of a symmetric matrix, padded with zeros.
template <typename T>
class TiledMatrix {
 public:
  explicit TiledMatrix(std::size_t size)
      : size_(size), buffer_(triangle(tile_rows()) * kTileArea) {}

  std::size_t size() const { return size_; }
  std::size_t tile_rows() const { return ceil_divide(size_, kTile); }
  T* tile(std::size_t row, std::size_t column) const {
    return buffer_.tile(triangle(row) + column);
  }

 private:
  std::size_t size_;
  Buffer<T> buffer_;
};

// Standardised samples, laid out for the Gram kernel.
template <typename T>
class TiledSamples {
 public:
  TiledSamples(const double* samples, std::size_t count, std::size_t dimensions)
      : count_(count),
        dimensions_(dimensions),
        buffer_(ceil_divide(count, kTile) * kTile * dimensions) {
    for (std::size_t i = 0; i < ceil_divide(count, kTile) * kTile; ++i) {
      T* to = buffer_.data() + i / kTile * kTile * dimensions + i % kTile;
      for (std::size_t k = 0; k < dimensions; ++k) {
        to[k * kTile] = i < count ? T(samples[i * dimensions + k]) : 0;
      }
    }
  }

  std::size_t count() const { return count_; }

  // Writes one tile of the Gram matrix. Returns its share of the whole matrix's sum of squares.
  double gram(std::size_t row, std::size_t column, T* out) const {
    return (row == column ? 1 : 2) *
           tile_kernels<T>().gram(tile(row), tile(column), dimensions_, out);
  }

 private:
  SampleTile<T> tile(std::size_t index) const {
    return {buffer_.data() + index * kTile * dimensions_, std::min(kTile, count_ - index * kTile)};
  }

  std::size_t count_, dimensions_;
  Buffer<T> buffer_;
};

}  // namespace neuralphy
