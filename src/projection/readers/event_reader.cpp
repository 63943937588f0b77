#include "event_reader.hpp"

namespace ethidx::projection {

EventReader::EventReader(const Definition& definition)
    : definition_(definition),
      handlers_(read_handlers(definition.files, !family_of(definition.chain_id).has_logs)) {}

size_t EventReader::begin_input_row(Batch& batch, size_t handler) const {
  const size_t begin = batch.input.view().size();
  batch.input.begin_row(static_cast<int16_t>(2 + width()));
  batch.input.integer(static_cast<int32_t>(batch.calls.size()));
  batch.input.integer(static_cast<int32_t>(handler));
  return begin;
}

void EventReader::add_calls_asking(std::span<const pg::Row> events, const PeriodBounds& bounds,
                                   ChainAnswers& chain, Batch& batch) const {
  std::vector<PendingRun> runs = pending_runs(events, batch);
  if (has_schedules()) batch.closes_periods = add_timed_runs(handlers_, bounds, chain, runs);
  add_answers(handlers_, chain, runs);
  for (const PendingRun& run : runs) {
    const size_t begin = begin_input_row(batch, run.handler);
    for (const std::optional<std::string>& value : run.values)
      value ? batch.input.text(*value) : batch.input.nulls();
    batch.input.nulls(width() - run.values.size());
    batch.calls.push_back(
        {run.block, run.handler, run.event, begin, batch.input.view().size(), run.at.block});
  }
}

void EventReader::add_call(Batch& batch, size_t handler, const pg::Row& event, int copied,
                           const Params& more) const {
  pg::CopyBuffer& input = batch.input;
  const size_t begin = begin_input_row(batch, handler);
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
