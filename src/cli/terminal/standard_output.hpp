#pragma once

#include <string_view>
#include <thread>

namespace ethidx::cli {

/// Standard output for a long result, whose reader may be slow or may leave.
class StandardOutput {
 public:
  explicit StandardOutput(const std::stop_token& stop);

  /// Stopped with the parent's, and as soon as the reader has left, even while nothing is being written.
  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

  /// Throws Cancelled once the token is stopped, and Error if the bytes cannot be stored.
  void write(std::string_view bytes);

 private:
  std::stop_source source_;
  std::jthread watcher_;
};

}  // namespace ethidx::cli
