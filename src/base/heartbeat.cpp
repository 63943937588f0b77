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

Heartbeat::Heartbeat(std::string part) {
  if (!log::subject().empty()) part += " of " + log::subject();
  entries().lock()->push_back({this, std::this_thread::get_id(), {std::move(part), "", Clock::now()}});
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

std::vector<Heartbeat::Reading> Heartbeat::readings() {
  std::vector<Reading> readings;
  std::ranges::transform(entries().copy(), std::back_inserter(readings), &Entry::reading);
  return readings;
}

}  // namespace ethidx
