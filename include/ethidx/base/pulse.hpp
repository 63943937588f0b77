#pragma once

#include <string>
#include <vector>

#include "ethidx/base/time.hpp"

namespace ethidx {

/// While one exists, its thread promises to beat every few seconds. One that does not is hung.
class Pulse {
 public:
  struct Reading {
    std::string part;
    std::string activity;
    Instant beat_at;
  };

  explicit Pulse(std::string part);
  ~Pulse();
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;

  /// Beats this thread's pulses, if it has any. `activity` tells an operator what it is doing.
  static void beat(std::string_view activity = {});

  /// Of every pulse in the process, oldest first.
  static std::vector<Reading> readings();
};

}  // namespace ethidx
