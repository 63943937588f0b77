#pragma once

#include <string>
#include <vector>

#include "ethidx/base/time.hpp"

namespace ethidx {

/// While one exists, its thread promises to beat every few seconds. One that does not is hung.
class Heartbeat {
 public:
  struct Reading {
    std::string part;
    std::string activity;
    Instant beat_at;
  };

  explicit Heartbeat(std::string part);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Beats this thread's heartbeats, if it has any. `activity` tells an operator what it is doing.
  static void beat(std::string_view activity = {});

  /// Of every heartbeat in the process, oldest first.
  static std::vector<Reading> readings();
};

}  // namespace ethidx
