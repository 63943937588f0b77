#include "event_reader.hpp"

namespace ethidx::projection {

EventReader::EventReader(const Definition& definition)
    : definition_(definition),
      handlers_(read_handlers(definition.files, !family_of(definition.chain_id).has_logs)) {}

void EventReader::add_call(Batch& batch, size_t handler, const pg::Row& event, int copied,
                           const Params& more) const {
  pg::CopyBuffer& input = batch.input;
  const size_t begin = input.view().size();
  input.begin_row(static_cast<int16_t>(2 + width()));
  input.integer(static_cast<int32_t>(batch.calls.size()));
  input.integer(static_cast<int32_t>(handler));
  for (int column = 0; column < copied; ++column) input.text(event.view(column));
  for (size_t i = 0; i < more.size(); ++i) input.text(more[i]);
  input.nulls(width() - static_cast<size_t>(copied) - more.size());
  batch.calls.push_back({event.integer(0), handler, event, begin, input.view().size()});
}

std::unique_ptr<EventReader> make_reader(pg::Connection& db, const Definition& definition) {
  return family_of(definition.chain_id).has_logs ? make_evm_reader(db, definition)
                                                 : make_aptos_reader(definition);
}

}  // namespace ethidx::projection
