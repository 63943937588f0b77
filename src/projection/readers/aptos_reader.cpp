#include "ethidx/base/text.hpp"
#include "event_reader.hpp"

namespace ethidx::projection {
namespace {

struct Selected {
  enum Place {
    version,
    event_index,
    transaction_hash,
    type,
    data,
    stored_columns = 9,
    handle = stored_columns
  };
};

constexpr std::string_view handle_name = "split_part(handle_struct, '<', 1) || '.' || handle_field";

std::string field_value(const MoveSelector::Field& field) {
  const auto step = [&](std::string_view arrow) {
    return fmt::format("(v{}::jsonb {} {})", Selected::data + 1, arrow, pg::quote_literal(field.name));
  };
  const std::string_view name = field.type;
  if ((name.starts_with('u') || name.starts_with('i')) && parse_integer(name.substr(1)))
    return step("->>") + "::numeric";
  if (name == "bool") return step("->>") + "::boolean";
  if (name == "address") return "aptos_addr" + step("->>");
  return step(name == "String" || name == "vector<u8>" ? "->>" : "->");
}

class AptosReader final : public EventReader {
 public:
  using EventReader::EventReader;

  // A handle's event type is not known until one of its events is stored.
  [[nodiscard]] bool may_run(pg::Connection& db, const Handler& handler) const override {
    std::vector<StreamId> ids;
    for (const auto& [id, first_version] : definition().first_blocks) ids.push_back(id);
    const pg::Result carried = db.query(
        fmt::format(
            "SELECT {}, split_part(type, '<', 1) FROM streams LEFT JOIN unnest(move_types) AS type ON true "
            "WHERE id = ANY ($1)",
            handle_name),
        ids);
    return std::ranges::any_of(carried, [&](const pg::Row& row) {
      return handler.move.by_handle ? handler.move.selects(row.view(0))
                                    : row.is_null(1) || handler.move.selects(row.view(1));
    });
  }

  [[nodiscard]] size_t width() const override { return Selected::stored_columns; }

  [[nodiscard]] std::vector<Column> columns(const Handler& handler) const override {
    std::vector<Column> columns{{"version", "v1::bigint"},
                                {"event_index", "v2::bigint"},
                                {"transaction_hash", "v3"},
                                {"type", "v4"},
                                {"data", "v5::jsonb"},
                                {"block_timestamp", "v6::timestamptz"},
                                {"account_address", "v7"},
                                {"creation_number", "v8::bigint"},
                                {"sequence_number", "v9::bigint"}};
    for (const MoveSelector::Field& field : handler.move.fields)
      columns.push_back({field.name, field_value(field)});
    return columns;
  }

  [[nodiscard]] std::string query(pg::Connection& /*db*/, BlockRange blocks) const override {
    std::vector<std::string> streams;
    for (const auto& [id, first_version] : definition().first_blocks)
      streams.push_back(fmt::format("s.id = {} AND version >= {}", id, first_version));
    return fmt::format(R"(
        SELECT version, event_index, transaction_hash, type, data, block_timestamp, account_address, creation_number,
               sequence_number, handle
        FROM aptos_events e,
             LATERAL (SELECT max({}) AS handle FROM streams s
                      WHERE aptos_stream_selects(s, e) AND ({}) HAVING count(*) > 0) AS chosen
        WHERE chain_id = {} AND version BETWEEN {} AND {} ORDER BY version, event_index)",
                       handle_name, join(streams, " OR "), definition().chain_id, blocks.from, blocks.to);
  }

  void add_calls(std::span<const pg::Row> events, Batch& batch) const override {
    for (const pg::Row& event : events) {
      const std::string_view plain_type =
          event.view(Selected::type).substr(0, event.view(Selected::type).find('<'));
      for (size_t i = 0; i < handlers().size(); ++i) {
        const MoveSelector& selector = handlers()[i].move;
        if (selector.selects(selector.by_handle ? event.view(Selected::handle) : plain_type))
          add_call(batch, i, event, Selected::stored_columns, {});
      }
    }
  }

  [[nodiscard]] std::string describe(const pg::Row& event) const override {
    const std::string_view whole = event.view(Selected::type);
    return fmt::format("the {} at event {} of version {} (transaction {})",
                       printable(whole.substr(whole.find("::") + 2)), event.view(Selected::event_index),
                       event.view(Selected::version), event.view(Selected::transaction_hash));
  }
};

}  // namespace

std::unique_ptr<EventReader> make_aptos_reader(const Definition& definition) {
  return std::make_unique<AptosReader>(definition);
}

}  // namespace ethidx::projection
