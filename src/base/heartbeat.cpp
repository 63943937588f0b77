#include "ethidx/base/heartbeat.hpp"

#include <algorithm>
#include <thread>

#include "ethidx/base/guarded.hpp"
#include "ethidx/base/log_subject.hpp"

namespace ethidx {
namespace {

struct Entry {
  const Heartbeat* heartbeat;
  std::thread::id thread;
  Heartbeat::Reading reading;
};

Guarded<std::vector<Entry>>& entries() {
  static Guarded<std::vector<Entry>> instance;
  return instance;
}

}  // namespace

Heartbeat::Heartbeat(std::string part, Kind kind) {
  if (!log::subject().empty()) part += " of " + log::subject();
  entries().lock()->push_back(
      {this, std::this_thread::get_id(), {std::move(part), "", Clock::now(), kind, log::subject()}});
}

Heartbeat::~Heartbeat() {
  std::erase_if(*entries().lock(), [this](const Entry& entry) { return entry.heartbeat == this; });
}

void Heartbeat::beat(std::string_view activity) {
  const std::string subject = activity.empty() || log::subject().empty() ? "" : log::subject() + ": ";
  const auto all = entries().lock();
  for (Entry& entry : *all) {
    if (entry.thread != std::this_thread::get_id()) continue;
    entry.reading.activity = subject + std::string(activity);
    entry.reading.beat_at = Clock::now();
  }
}

std::vector<Heartbeat::Reading> Heartbeat::readings(Kind up_to) {
  std::vector<Reading> readings;
  std::ranges::transform(entries().copy(), std::back_inserter(readings), &Entry::reading);
  std::erase_if(readings, [up_to](const Reading& reading) { return reading.kind > up_to; });
  return readings;
}

}  // namespace ethidx
