#include "ethidx/pool/call_budget.hpp"

#include <fmt/core.h>

#include "ethidx/base/text.hpp"

namespace ethidx::pool {
namespace {

std::chrono::sys_days day_of(DailyAllowance::Time time) {
  return std::chrono::floor<std::chrono::days>(time);
}

}  // namespace

void CallBudget::spend(int64_t calls) {
  const auto state = state_.lock();
  if (state->most && state->spent + calls > *state->most) {
    throw OutOfCalls(fmt::format("stopped after {}, since the next request would pass --max-calls {}",
                                 counted(state->spent, "call"), *state->most));
  }
  state->spent += calls;
}

int64_t CallBudget::left() const {
  const auto state = state_.lock();
  return state->most ? *state->most - state->spent : INT64_MAX;
}

void CallBudget::note_early_calls(const std::string& url, Methods methods) {
  const auto state = state_.lock();
  for (const std::string_view method : methods) ++state->early[url][std::string(method)];
}

CallCounts CallBudget::take_early_calls(const std::string& url) {
  auto found = state_.lock()->early.extract(url);
  return found ? std::move(found.mapped()) : CallCounts();
}

CallBudget& call_budget() {
  static CallBudget budget;
  return budget;
}

int64_t DailyAllowance::spent(Time now) const {
  return day_of(now) == day_ ? spent_ : 0;
}

void DailyAllowance::spend(int64_t calls, Time now) {
  raise_to(spent(now) + calls, now);
}

void DailyAllowance::raise_to(int64_t calls, Time now) {
  spent_ = std::max(spent(now), calls);
  day_ = day_of(now);
}

int64_t DailyAllowance::left(Time now) const {
  return most_ ? std::max<int64_t>(0, *most_ - spent(now)) : INT64_MAX;
}

Refusal DailyAllowance::refusal(Time now) const {
  return {.kind = RefusalKind::quota,
          .message =
              fmt::format("it has had its daily_calls, {}, until 00:00 UTC", with_commas(most_.value_or(0))),
          .wait = day_of(now) + std::chrono::days(1) - now};
}

}  // namespace ethidx::pool
