#include "layouts.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::projection {
namespace {

std::vector<StreamId> streams_of(const Definition& definition) {
  std::vector<StreamId> streams;
  streams.reserve(definition.first_blocks.size());
  for (const auto& [id, first_block] : definition.first_blocks) streams.push_back(id);
  return streams;
}

/// SQL that is true for the logs which explorers' ABIs give only other layouts than the event's. It is empty
/// if there are none.
std::string verified_otherwise(pg::Connection& db, const Definition& definition,
                               const abi::Declaration& event) {
  const Layout layout = layout_of(event);
  std::vector<std::string> same;
  std::vector<std::string> others;
  std::vector<std::pair<std::string, std::string>> of_same;
  std::set<std::string> contested;
  for (const pg::Row& row : db.query(R"(
      SELECT DISTINCT i.address, declaration,
             format('contract_address = %L AND (block_number, log_index) >= (%s, %s)', i.address, from_block, from_log_index)
               || coalesce(' AND (block_number, log_index) < (' || until_block || ', ' || until_log_index || ')', '')
      FROM contract_implementations i
      JOIN explorer_contracts c ON (c.chain_id, c.address) = (i.chain_id, i.implementation)
      JOIN declarations d ON d.id = ANY (c.declaration_ids)
      WHERE i.chain_id = $1 AND d.topic = $2 AND NOT d.anonymous AND EXISTS (
        SELECT FROM streams own WHERE own.id = ANY ($3) AND coalesce(i.address = ANY (own.addresses), true))
      ORDER BY 1, 3, 2)",
                                     definition.chain_id, abi::topic_of(event), streams_of(definition))) {
    const Layout given = layout_of(abi::parse_declaration(row.view(1)));
    if (given == layout) {
      of_same.emplace_back(row.text(0), row.text(2));
    } else if (std::ranges::count(given, true) == std::ranges::count(layout, true)) {
      contested.insert(row.text(0));
      others.push_back(row.text(2));
    }
  }
  if (others.empty()) return "";
  for (const auto& [contract, logs] : of_same) {
    if (contested.contains(contract)) same.push_back(logs);
  }
  return fmt::format("({}) AND NOT ({})", join(others, " OR "), same.empty() ? "false" : join(same, " OR "));
}

}  // namespace

Layout layout_of(const abi::Declaration& event) {
  Layout layout;
  for (const abi::Parameter& parameter : event.parameters) layout.push_back(parameter.indexed);
  return layout;
}

std::vector<AbiEvent> abi_events(pg::Connection& db, const Definition& definition, const Hash32& topic) {
  std::vector<AbiEvent> events;
  for (const pg::Row& row : db.query(R"(
      SELECT declaration,
             CASE WHEN s.address IS NOT NULL THEN format('contract_address = %L', s.address)
                  WHEN s.factory_id IS NULL THEN 'true'
                  ELSE format('contract_address IN (SELECT address FROM factory_children WHERE factory_id = %s)',
                              s.factory_id) END,
             coalesce(lower(part), 0)
      FROM abis a JOIN abi_scopes s ON s.abi = a.name JOIN declarations d ON d.id = ANY (a.declaration_ids)
      LEFT JOIN LATERAL unnest(s.blocks) AS part ON true
      WHERE s.chain_id = $1 AND d.topic = $2 AND NOT d.anonymous AND EXISTS (
        SELECT FROM streams own WHERE own.id = ANY ($3)
          AND CASE WHEN s.address IS NOT NULL THEN coalesce(s.address = ANY (own.addresses), true)
                   ELSE s.factory_id IS NOT NULL OR own.addresses IS NULL AND own.factory_id IS NULL END)
      ORDER BY s.address, s.factory_id, 3 DESC, a.updated_at DESC, a.name, d.id)",
                                     definition.chain_id, topic, streams_of(definition)))
    events.push_back({abi::parse_declaration(row.view(0)), row.text(1), row.integer(2)});
  return events;
}

// An ABI applies until the next of its contracts begins, and the first also before its own blocks. So the
// condition stays the same as runs go on to later blocks.
std::optional<std::string> layout_condition(const Layout& layout, std::vector<AbiEvent> given,
                                            bool is_default, const std::string& excepted) {
  std::erase_if(given, [&](const AbiEvent& one) {
    return std::ranges::count(layout_of(one.event), true) != std::ranges::count(layout, true);
  });
  const auto has_it = [&](const AbiEvent& one) { return layout_of(one.event) == layout; };
  if (is_default && excepted.empty() && std::ranges::all_of(given, has_it)) return std::nullopt;
  std::string cases;
  for (auto one = given.begin(); one != given.end(); ++one) {
    const bool has_earlier = one + 1 != given.end() && one[1].contracts == one->contracts;
    if (has_earlier && has_it(one[1]) == has_it(*one)) continue;
    cases += fmt::format("WHEN {} AND block_number >= {} THEN {} ", one->contracts,
                         has_earlier ? one->from : 0, has_it(*one));
  }
  if (!excepted.empty()) cases += fmt::format("WHEN {} THEN false ", excepted);
  return fmt::format("CASE {}ELSE {} END", cases, is_default);
}

void add_layout_conditions(pg::Connection& db, Definition& definition) {
  for (const Handler& handler : read_handlers(definition.files, false)) {
    if (handler.schedule) continue;
    const Layout layout = layout_of(handler.event);
    const std::vector<AbiEvent> all = abi_events(db, definition, abi::topic_of(handler.event));
    // An ABI for the whole chain, or two for the same blocks, may mean other contracts than the file does.
    const auto chooses = [&](const AbiEvent& one) {
      return one.contracts != "true" &&
             (layout_of(one.event) == layout || std::ranges::none_of(all, [&](const AbiEvent& other) {
                return other.contracts == one.contracts && other.from == one.from &&
                       layout_of(other.event) == layout;
              }));
    };
    std::vector<AbiEvent> given;
    std::ranges::copy_if(all, std::back_inserter(given), chooses);
    definition.files[handler.file] = with_condition(
        handler.sql,
        layout_condition(layout, given, true, verified_otherwise(db, definition, handler.event)));
  }
}

}  // namespace ethidx::projection
