// Logs are decoded here from their raw bytes. So the state does not depend on which ABIs, library or
// signatures decoded the stored rows, and never waits for them to be decoded again.
#include "ethidx/abi/decode.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/write/stored_log.hpp"
#include "event_reader.hpp"

namespace ethidx::projection {
namespace {

struct StoredColumn {
  std::string_view name;
  std::string_view type;
};

enum Place {
  block,
  transaction_index,
  log_index,
  timestamp,
  block_hash,
  transaction_hash,
  contract,
  takers,
  body
};
constexpr std::array<StoredColumn, 7> identifying{{{"block_number", "bigint"},
                                                   {"transaction_index", "bigint"},
                                                   {"log_index", "bigint"},
                                                   {"block_timestamp", "timestamptz"},
                                                   {"block_hash", "text"},
                                                   {"transaction_hash", "text"},
                                                   {"contract_address", "text"}}};

std::string_view type_of(const abi::Parameter& parameter) {
  switch (derive::kind_of(parameter)) {
    case ValueKind::number: return "numeric";
    case ValueKind::boolean: return "boolean";
    case ValueKind::json: return "jsonb";
    default: return "text";
  }
}

class EvmReader final : public EventReader {
 public:
  EvmReader(pg::Connection& db, const Definition& definition) : EventReader(definition) {
    for (size_t i = 0; i < handlers().size(); ++i) {
      by_topic_[abi::topic_of(handlers()[i].event)].push_back(i);
      width_ = std::max(width_, identifying.size() + handlers()[i].event.parameters.size());
    }
    for (const auto& [id, first_block] : definition.first_blocks) {
      Stream stream = store::load_stream(db, id);
      std::set<Hash32> topics;
      for (const auto& [topic, of_topic] : by_topic_) {
        if (stream.filter.topics[0].empty() || stream.filter.topics[0].contains(topic)) topics.insert(topic);
      }
      if (topics.empty()) continue;
      stream.filter.topics[0] = topics;
      sources_.push_back(
          {{stream.chain_id, TaskCode::events, stream.filter, stream.factory_id}, first_block});
    }
  }

  [[nodiscard]] bool may_run(pg::Connection& /*db*/, const Handler& handler) const override {
    return std::ranges::any_of(sources_, [topic = abi::topic_of(handler.event)](const Source& source) {
      return source.selection.filter.topics[0].contains(topic);
    });
  }

  [[nodiscard]] size_t width() const override { return width_; }

  [[nodiscard]] std::vector<Column> columns(const Handler& handler) const override {
    std::vector<Column> columns;
    const auto add = [&](std::string_view name, std::string_view type) {
      columns.push_back({std::string(name), fmt::format("v{}::{}", columns.size() + 1, type)});
    };
    for (const auto& [name, type] : identifying) add(name, type);
    const std::vector<std::string> names = derive::parameter_columns(handler.event);
    for (size_t i = 0; i < names.size(); ++i) add(names[i], type_of(handler.event.parameters[i]));
    return columns;
  }

  [[nodiscard]] std::string query(pg::Connection& /*db*/, BlockRange blocks) const override {
    std::string columns;
    for (const StoredColumn& column : identifying) columns += fmt::format("{}, ", column.name);
    // One letter for each handler, which is n if the stored ABIs keep it from the event.
    std::vector<std::string> letters;
    letters.reserve(handlers().size());
    for (const Handler& handler : handlers())
      letters.push_back(
          handler.condition ? fmt::format("CASE WHEN {} THEN 'y' ELSE 'n' END", *handler.condition) : "'y'");
    columns += join(letters, " || ") + ", ";
    std::vector<std::string> selected;
    selected.reserve(sources_.size());
    for (const auto& [selection, first_block] : sources_)
      selected.push_back(store::selected_events(selection, blocks.within({first_block, max_block})));
    return fmt::format(
        R"(SELECT {}{} FROM events WHERE chain_id = {} AND block_number BETWEEN {} AND {} AND (({}))
                          ORDER BY block_number, transaction_index, log_index)",
        columns, store::body_columns, definition().chain_id, blocks.from, blocks.to,
        join(selected, ") OR ("));
  }

  void add_calls(std::span<const pg::Row> events, Batch& batch) const override {
    Params params;
    for (const pg::Row& event : events) {
      const LogBody log = store::body_in(event, body);
      const size_t calls_before = batch.calls.size();
      bool has_their_topics = false;
      for (const size_t handler : by_topic_.at(log.topic_slots[0])) {
        if (event.view(takers).at(handler) == 'n') continue;
        const abi::Declaration& declaration = handlers()[handler].event;
        if (abi::decode(declaration, log, abi::Fit::tolerant, params))
          add_call(batch, handler, event, identifying.size(), params);
        has_their_topics |=
            1 + std::ranges::count(declaration.parameters, true, &abi::Parameter::indexed) == log.topic_count;
      }
      if (batch.calls.size() > calls_before) continue;
      SkippedLogs& skipped = has_their_topics ? batch.malformed : batch.other_events;
      if (skipped.count++ == 0) skipped.first = describe(event);
    }
  }

  [[nodiscard]] std::string describe(const pg::Row& event) const override {
    const size_t handler = by_topic_.at(store::body_in(event, body).topic_slots[0]).front();
    return fmt::format("the {} at log {} of block {} (transaction {})", handlers()[handler].event.name,
                       event.view(log_index), event.view(block), event.view(transaction_hash));
  }

 private:
  struct Source {
    store::Selection selection;
    BlockNumber first_block = 0;
  };

  std::map<Hash32, std::vector<size_t>> by_topic_;
  std::vector<Source> sources_;
  size_t width_ = 0;
};

}  // namespace

std::unique_ptr<EventReader> make_evm_reader(pg::Connection& db, const Definition& definition) {
  return std::make_unique<EvmReader>(db, definition);
}

}  // namespace ethidx::projection
