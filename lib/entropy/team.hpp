#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "neuralphy/entropy.hpp"

namespace neuralphy {

// Threads that share numbered tasks. There is no global pool, so a process may fork freely.
class Team {
 public:
  using Task = std::function<void(std::size_t)>;

  explicit Team(Execution execution = {}) : execution_(std::move(execution)) {}
  ~Team();

  // Runs task(0) to task(count - 1), started in that order; the caller takes part. The first
  // exception cancels the tasks that have not started and is rethrown.
  void run(std::size_t count, const Task& task);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void serve();
  void drain(Lock& lock, bool polls);
  template <typename Condition>
  void await(Lock& lock, Condition condition);

  const Execution execution_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const Task* task_ = nullptr;
  std::size_t count_ = 0;
  std::exception_ptr failure_;
  // Written under the mutex, and atomic so that a thread may spin on them without it.
  std::atomic<std::size_t> unstarted_{0}, running_{0};
  std::atomic<bool> closing_{false};
};

}  // namespace neuralphy
