#include "handle_resolver.hpp"

#include "ethidx/aptos/handles.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/datasets/aptos_events.hpp"
#include "ethidx/store/catalog/streams.hpp"

namespace ethidx::cli {
namespace {

constexpr auto patience_for_archives = 12s;

/// One node may lag behind the handle's creation, so "no such handle" counts only if no other node has it.
aptos::HandleState look_up(endpoints::ChainView& view, const HandleRequest& request) {
  const int64_t needed = std::max(request.first.value_or(0), request.last.value_or(-1) + 1);
  std::optional<aptos::HandleState> newest;
  std::string denial;
  view.ask_each("the handle " + request.handle.field, [&](EndpointAccess& endpoint) {
    const auto found = aptos::look_up(endpoint, request.handle);
    if (const auto* state = std::get_if<aptos::HandleState>(&found)) {
      if (!newest || state->counter > newest->counter) newest = *state;
    } else {
      denial = std::get<std::string>(found);
    }
    return newest && newest->counter >= needed;
  });
  if (!newest) throw request.place.wrong("{}", denial);
  if (newest->counter >= needed) return *newest;
  throw request.place.wrong("{} has had only {}, and a handle's `from` and `to` are sequence numbers",
                            request.handle.field, counted(newest->counter, "event"));
}

/// The usable endpoints that are not among `answered`, each with the reason for its silence.
std::vector<std::string> unheard(const pool::Pool& pool, const std::set<std::string>& answered) {
  using enum pool::Health::Standing;
  std::vector<std::string> lines;
  for (const pool::Endpoint& endpoint : pool.snapshot()) {
    const bool may_serve = endpoint.config.active && endpoint.health.standing != set_aside &&
                           endpoint.health.standing != quarantined;
    if (may_serve && !answered.contains(endpoint.config.url))
      lines.push_back(pool::describe(endpoint, Clock::now()));
  }
  return lines;
}

/// The answer is stored for good, so this waits for every endpoint: a slow one may be the only archive node.
int64_t earliest_event(ChainRun& run, endpoints::ChainView& view, const Handle& handle) {
  int64_t earliest = max_block;
  std::set<std::string> answered;
  for (const Instant began = Clock::now();; sleep_for(100ms, run.group().token())) {
    run.group().check();
    view.ask_each("the earliest event of " + handle.field, [&](EndpointAccess& endpoint) {
      if (answered.contains(endpoint.config().url)) return false;
      earliest = std::min(earliest, aptos::earliest_event(endpoint, run.chain().id, handle));
      answered.insert(endpoint.config().url);
      return earliest == 0;
    });
    const std::vector<std::string> silent = unheard(run.endpoints().pool(), answered);
    if (earliest == 0 || silent.empty()) return earliest;
    if (Clock::now() - began < patience_for_archives) continue;
    throw Error(
        "cannot tell the earliest event of {}, since an endpoint has not said ({}); try again, or give the "
        "stream from = {}",
        handle.field, join(silent, "; "), earliest);
  }
}

}  // namespace

ResolvedHandle resolve_handle(ChainRun& run, pg::Session session, const std::string& stream,
                              const HandleRequest& request) {
  const ChainId chain_id = run.chain().id;
  endpoints::ChainView view(run.endpoints(), run.group());
  ResolvedHandle resolved{request.handle};
  Handle& handle = resolved.handle;
  handle.id = look_up(view, request).id;

  std::optional<int64_t> first = request.first;
  if (!first) {
    // It is resolved once, or what a node prunes between two runs would go missing unnoticed.
    resolved.start_expression =
        fmt::format("earliest of {}/{}", handle.id.address, handle.id.creation_number);
    first = session.run([&](pg::Connection& db) {
      return store::remembered_start(db, chain_id, stream, resolved.start_expression);
    });
  }
  handle.first_sequence_number = first ? *first : earliest_event(run, view, handle);
  if (!first) log::info("the stream {} starts at sequence number {}", stream, handle.first_sequence_number);
  if (!request.last) return resolved;

  resolved.last_version = session.run([&](pg::Connection& db) {
    return datasets::stored_version_of(db, chain_id, handle.id, *request.last);
  });
  if (resolved.last_version) return resolved;
  view.ask_each("the last event of " + handle.field, [&](EndpointAccess& endpoint) {
    resolved.last_version = aptos::version_of(endpoint, chain_id, handle, *request.last);
    return resolved.last_version.has_value();
  });
  if (resolved.last_version) return resolved;
  throw request.place.wrong("every endpoint has pruned event {}; name an archive node, or give a later `to`",
                            *request.last);
}

}  // namespace ethidx::cli
