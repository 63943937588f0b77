#pragma once

#include <string>
#include <vector>
#include "ethidx/base/time.hpp"

namespace ethidx {

/// While one exists, its thread promises to call `beat` every few seconds. One that does not has stopped.
class Heartbeat {
 public:
  /// What follows when it stops. A follower reports a stall for each of these.
  enum class Kind {
    vital,       ///< systemd's watchdog restarts the process too.
    prompt,      ///< New blocks depend on it.
    background,  ///< One turn of it may take minutes, so it gets ten times as long.
  };

  struct Reading {
    std::string part;
    std::string activity;
    Instant beat_at;
    Kind kind = Kind::vital;
    std::string subject;  ///< As in the log.
  };

  explicit Heartbeat(std::string part, Kind kind = Kind::vital);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Beats this thread's heartbeats, if it has any. `activity` tells an operator what it is doing.
  static void beat(std::string_view activity = {});

  /// Of the heartbeats in the process up to that kind, oldest first.
  static std::vector<Reading> readings(Kind up_to = Kind::vital);
};

}  // namespace ethidx
