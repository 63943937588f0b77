#include "ethidx/base/threads.hpp"

#include "ethidx/base/errors.hpp"
#include "ethidx/base/log_subject.hpp"

namespace ethidx {

void StopGroup::fail(const std::exception_ptr& failure) {
  if (const auto first = failure_.lock(); !*first) *first = failure;
  stop();
}

void StopGroup::rethrow_failure() const {
  if (const std::exception_ptr failure = failure_.copy()) std::rethrow_exception(failure);
}

void StopGroup::check() const {
  if (!source_.stop_requested()) return;
  rethrow_failure();
  throw Cancelled();
}

std::jthread StopGroup::spawn(std::function<void(const std::stop_token&)> work) {
  return std::jthread([this, work = std::move(work), subject = log::subject()](const std::stop_token& own) {
    log::subject() = subject;
    StopGroup either(own);
    const std::stop_callback link(token(), [&] { either.stop(); });
    try {
      work(either.token());
    } catch (const Cancelled&) {
      // It was asked to.
    } catch (...) {
      fail(std::current_exception());
    }
  });
}

std::jthread StopGroup::repeat(Duration interval, std::function<void()> work) {
  return spawn([interval, work = std::move(work)](const std::stop_token& stop) {
    while (sleep_for(interval, stop)) work();
  });
}

}  // namespace ethidx
