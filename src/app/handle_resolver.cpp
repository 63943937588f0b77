#include "handle_resolver.hpp"

#include "ethidx/aptos/handles.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/streams.hpp"

namespace ethidx::app {
namespace {

/// One node may lag behind the handle's creation, so a denial counts only if no other knows better.
aptos::HandleState look_up(pipeline::ChainView& view, const HandleRequest& request) {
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

int64_t earliest_event(pipeline::ChainView& view, ChainId chain_id, const Handle& handle) {
  int64_t earliest = max_block;
  view.ask_each("the earliest event of " + handle.field, [&](EndpointAccess& endpoint) {
    earliest = std::min(earliest, aptos::earliest_event(endpoint, chain_id, handle));
    return earliest == 0;
  });
  return earliest;
}

}  // namespace

ResolvedHandle resolve_handle(ChainRun& run, store::Session session, const std::string& stream,
                              const HandleRequest& request) {
  const ChainId chain_id = run.chain().id;
  pipeline::ChainView view(run.endpoints(), run.group());
  ResolvedHandle resolved{request.handle};
  Handle& handle = resolved.handle;
  handle.id = look_up(view, request).id;

  std::optional<int64_t> first = request.first;
  if (!first) {
    // It is resolved once, or what a node prunes between two runs would go missing unnoticed.
    resolved.start_expression =
        fmt::format("earliest of {}/{}", handle.id.address, handle.id.creation_number);
    first = session.run([&](store::Connection& db) {
      return store::remembered_start(db, chain_id, stream, resolved.start_expression);
    });
  }
  handle.first_sequence_number = first ? *first : earliest_event(view, chain_id, handle);
  if (!first) log::info("the stream {} starts at sequence number {}", stream, handle.first_sequence_number);
  if (!request.last) return resolved;

  view.ask_each("the last event of " + handle.field, [&](EndpointAccess& endpoint) {
    resolved.last_version = aptos::version_of(endpoint, chain_id, handle, *request.last);
    return resolved.last_version.has_value();
  });
  if (resolved.last_version) return resolved;
  throw request.place.wrong("every endpoint has pruned event {}; name an archive node, or give a later `to`",
                            *request.last);
}

}  // namespace ethidx::app
