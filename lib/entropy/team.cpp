#include "entropy/team.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace neuralphy {
namespace {

// Products of far-apart samples' kernels underflow, and x86 is many times slower on subnormals.
struct FlushSubnormals {
#if defined(__x86_64__)
  const unsigned saved = _mm_getcsr();
  FlushSubnormals() { _mm_setcsr(saved | _MM_FLUSH_ZERO_ON); }
  ~FlushSubnormals() { _mm_setcsr(saved); }
#endif
};

// Waking a sleeping thread takes about as long as the gaps between the steps of a reduction.
constexpr std::chrono::microseconds kSpin{200};

}  // namespace

Team::~Team() {
  {
    const Lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Team::run(std::size_t count, const Task& task) {
  while (workers_.size() + 1 < std::min(count, execution_.threads)) {
    workers_.emplace_back(&Team::serve, this);
  }
  Lock lock(mutex_);
  task_ = &task;
  unstarted_ = count_ = count;
  changed_.notify_all();
  drain(lock, bool(execution_.poll));
  await(lock, [this] { return running_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::serve() {
  Lock lock(mutex_);
  while (!closing_) {
    await(lock, [this] { return closing_ || unstarted_ > 0; });
    drain(lock, false);
    changed_.notify_all();
  }
}

void Team::drain(Lock& lock, bool polls) {
  while (unstarted_ > 0) {
    const std::size_t index = count_ - unstarted_--;
    ++running_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      if (polls) execution_.poll();
      [[maybe_unused]] const FlushSubnormals flush;
      (*task_)(index);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    --running_;
    if (failure && !failure_) {
      failure_ = failure;
      unstarted_ = 0;
    }
  }
}

template <typename Condition>
void Team::await(Lock& lock, Condition condition) {
  if (condition()) return;
  lock.unlock();
  const auto until = std::chrono::steady_clock::now() + kSpin;
  while (!condition() && std::chrono::steady_clock::now() < until) {
    std::this_thread::yield();
  }
  lock.lock();
  changed_.wait(lock, condition);
}

}  // namespace neuralphy
