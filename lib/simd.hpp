// Vectors as wide as the instruction set being compiled for, on the GCC and Clang extension.
//
// Only *_simd.cpp files include this. They must not instantiate library templates that other
// files share, such as std::vector<float>: the linker keeps one copy, and it may be the AVX-512
// one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace neuralphy::NEURALPHY_TARGET {

#if defined(__AVX512F__)
inline constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr std::size_t kVectorBytes = 32;
#else
inline constexpr std::size_t kVectorBytes = 16;
#endif

// GCC drops the attribute from an alias template that is used as a template argument.
template <typename T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kVectorBytes)));
};

template <typename T>
using Vector = typename VectorOf<T>::Type;

template <typename T>
inline constexpr std::size_t kLanes = kVectorBytes / sizeof(T);

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Ints = Vector<std::int32_t>;

// Stands in for std::vector. Its elements start undefined.
template <typename T>
class Buffer {
 public:
  explicit Buffer(std::size_t size) : data_(new T[size]) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { delete[] data_; }
  T* data() const { return data_; }
  T& operator[](std::size_t i) const { return data_[i]; }

 private:
  T* data_;
};

template <typename T>
inline Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <typename T>
inline Vector<T> load(const T* from) {
  Vector<T> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename T>
inline void store(T* to, Vector<T> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

template <typename V>
inline V max(V a, V b) {
  return a > b ? a : b;
}

template <typename V>
inline V min(V a, V b) {
  return a < b ? a : b;
}

inline Floats floor(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_roundscale_ps(0xffff, x, _MM_FROUND_FLOOR);
#elif defined(__AVX2__)
  return _mm256_floor_ps(x);
#else
  // From 2^23 on a float is whole already, and may not fit an integer.
  const Ints small = max(x, -x) < 0x1p23f;
  const Ints truncated = __builtin_convertvector(small ? x : Floats{}, Ints);
  const Floats whole = small ? __builtin_convertvector(truncated, Floats) : x;
  return whole > x ? whole - 1.0f : whole;
#endif
}

}  // namespace neuralphy::NEURALPHY_TARGET
