#pragma once

#include <mutex>
#include <utility>

namespace ethidx {

/// A mutex that owns its data.
template <class T>
class Guarded {
 public:
  template <class Data>
  class Access {
   public:
    Access(std::mutex& mutex, Data& data) : lock_(mutex), data_(&data) {}
    Data* operator->() const { return data_; }
    Data& operator*() const { return *data_; }

   private:
    std::unique_lock<std::mutex> lock_;
    Data* data_;
  };

  Guarded() = default;
  explicit Guarded(T data) : data_(std::move(data)) {}

  Access<T> lock() { return {mutex_, data_}; }
  Access<const T> lock() const { return {mutex_, data_}; }
  T copy() const { return *lock(); }

 private:
  mutable std::mutex mutex_;
  T data_{};
};

}  // namespace ethidx
