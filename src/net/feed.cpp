#include <utility>

#include "ethidx/net/http_server.hpp"

namespace ethidx::net {
namespace {

constexpr size_t most_unsent_bytes = 256 << 10;

}  // namespace

void Feed::append(std::string_view text) {
  const auto state = state_.lock();
  state->has_ended |= state->unsent.size() > most_unsent_bytes;
  if (!state->has_ended) state->unsent += text;
  if (state->on_news) state->on_news();
}

void Feed::end() {
  const auto state = state_.lock();
  state->has_ended = true;
  if (state->on_news) state->on_news();
}

std::optional<std::string> Feed::take() {
  const auto state = state_.lock();
  return state->has_ended ? std::nullopt : std::optional(std::exchange(state->unsent, ""));
}

void Feed::watch(std::function<void()> on_news) {
  state_.lock()->on_news = std::move(on_news);
}

}  // namespace ethidx::net
