#include "ethidx/projection/erc20.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::projection {
namespace {

Hash32 topic_of_signature(std::string_view signature) {
  return abi::topic_of(abi::parse_declaration(signature));
}

/// Which parameters are indexed.
using Layout = std::vector<bool>;

Layout layout_of(const abi::Declaration& event) {
  Layout layout;
  for (const abi::Parameter& parameter : event.parameters) layout.push_back(parameter.indexed);
  return layout;
}

int64_t indexed_in(const Layout& layout) {
  return std::ranges::count(layout, true);
}

/// Such as `indexed_1_3`.
std::string name_of(const Layout& layout) {
  std::string name = "indexed";
  for (size_t i = 0; i < layout.size(); ++i) name += layout[i] ? fmt::format("_{}", i + 1) : "";
  return name;
}

/// Only its last parameter's name tells an NFT's Transfer from that of a token with an unusual layout.
bool moves_an_nft(const abi::Declaration& event) {
  if (event.name != "Transfer") return false;
  const std::string name = to_lower(event.parameters.back().name);
  if (std::ranges::count(layout_of(event), false) > 0) return name.ends_with("id");
  return std::ranges::none_of(std::array{"value", "amount", "wad", "tokens", "quantity"},
                              [&](const char* word) { return name.find(word) != std::string::npos; });
}

struct AbiLayout {
  std::string contracts;  ///< SQL that is true for the events of those that the ABI was given for.
  Layout layout;
};

/// Of those that apply to a contract, the first counts.
std::vector<AbiLayout> abi_layouts(store::Connection& db, const Definition& definition, const Hash32& topic) {
  std::vector<StreamId> streams;
  streams.reserve(definition.first_blocks.size());
  for (const auto& [id, first_block] : definition.first_blocks) streams.push_back(id);
  std::vector<AbiLayout> layouts;
  for (const store::Row& row : db.query(R"(
      SELECT declaration,
             CASE WHEN s.address IS NOT NULL THEN format('contract_address = %L', s.address)
                  WHEN s.factory_id IS NULL THEN 'true'
                  ELSE format('contract_address IN (SELECT address FROM factory_children WHERE factory_id = %s)',
                              s.factory_id) END
      FROM abis a JOIN abi_scopes s ON s.abi = a.name JOIN declarations d ON d.id = ANY (a.declaration_ids)
      WHERE s.chain_id = $1 AND d.topic = $2 AND NOT d.anonymous AND EXISTS (
        SELECT FROM streams own WHERE own.id = ANY ($3)
          AND CASE WHEN s.address IS NOT NULL THEN coalesce(s.address = ANY (own.addresses), true)
                   ELSE s.factory_id IS NOT NULL OR own.addresses IS NULL AND own.factory_id IS NULL END)
      ORDER BY s.address, s.factory_id, a.updated_at DESC, a.name, d.id)",
                                        definition.chain_id, topic, streams)) {
    const abi::Declaration event = abi::parse_declaration(row.view(0));
    if (!moves_an_nft(event)) layouts.push_back({row.text(1), layout_of(event)});
  }
  return layouts;
}

/// The handler's SQL for the events that have `layout`. Layouts with equally many topics fit the same logs,
/// so the contract decides among those.
std::string for_layout(const Handler& handler, const Layout& layout, std::vector<AbiLayout> given) {
  const Layout usual = layout_of(handler.event);
  std::erase_if(given, [&](const AbiLayout& one) { return indexed_in(one.layout) != indexed_in(layout); });
  if (std::ranges::all_of(given, [&](const AbiLayout& one) { return one.layout == usual; }))
    return handler.sql;

  std::string cases;
  for (const AbiLayout& one : given)
    cases += fmt::format("WHEN {} THEN {} ", one.contracts, one.layout == layout);
  abi::Declaration event = handler.event;
  for (size_t i = 0; i < layout.size(); ++i) event.parameters[i].indexed = layout[i];
  constexpr std::string_view all_events = "FROM batch";
  std::string sql = fmt::format("-- event: {}\n{}", abi::to_string(event), handler.sql);
  return sql.replace(
      sql.find(all_events), all_events.size(),
      fmt::format("FROM (SELECT * FROM batch WHERE CASE {}ELSE {} END) AS batch", cases, layout == usual));
}

}  // namespace

bool takes_transfers(const Filter& filter) {
  return filter.topics[0].empty() ||
         filter.topics[0].contains(topic_of_signature("Transfer(address,address,uint256)"));
}

std::optional<Filter> missing_deposits(const Filter& filter) {
  if (filter.topics[0].empty() || !takes_transfers(filter)) return std::nullopt;
  for (size_t position = 1; position < max_topics; ++position) {
    if (!filter.topics.at(position).empty()) return std::nullopt;
  }
  Filter missing{filter.addresses};
  for (const char* signature : {"Deposit(address,uint256)", "Withdrawal(address,uint256)"}) {
    if (const Hash32 topic = topic_of_signature(signature); !filter.topics[0].contains(topic))
      missing.topics[0].insert(topic);
  }
  return missing.topics[0].empty() ? std::nullopt : std::optional(missing);
}

Files erc20_sql(store::Connection& db, const Definition& definition) {
  Files files = embedded_folder(erc20_files());
  for (const Handler& handler : read_handlers(files, false)) {
    const Layout usual = layout_of(handler.event);
    const std::vector<AbiLayout> given = abi_layouts(db, definition, abi::topic_of(handler.event));
    files[handler.file] = for_layout(handler, usual, given);
    for (const AbiLayout& one : given) {
      const std::string file = fmt::format("{}.{}.batch.sql", handler.event.name, name_of(one.layout));
      if (one.layout != usual && !files.contains(file)) files[file] = for_layout(handler, one.layout, given);
    }
  }
  return files;
}

}  // namespace ethidx::projection
