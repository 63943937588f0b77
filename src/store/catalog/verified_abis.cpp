#include "ethidx/store/catalog/verified_abis.hpp"

#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/backlog.hpp"

namespace ethidx::store {
namespace {

constexpr std::string_view span_columns =
    "from_block, from_log_index, until_block, until_log_index, known_from";

LogSpan span_in(const pg::Row& row, int first) {
  return {{row.integer(first), row.integer(first + 1)},
          {row.optional_integer(first + 2).value_or(max_block), row.optional_integer(first + 3).value_or(0)}};
}

Implementations stored_implementations(pg::Connection& db, ChainId chain_id, const Address& contract) {
  Implementations stored;
  for (const pg::Row& row : db.query(fmt::format(R"(SELECT implementation, {} FROM contract_implementations
                                                    WHERE chain_id = $1 AND address = $2)",
                                                 span_columns),
                                     chain_id, contract))
    stored.insert({row.hex<Address>(0), span_in(row, 1), row.integer(5)});
  return stored;
}

/// The first block in which the two sets give a log other ABIs.
BlockNumber first_difference(const Implementations& before, const Implementations& now) {
  std::vector<Implementation> changed;
  std::ranges::set_symmetric_difference(before, now, std::back_inserter(changed));
  BlockNumber first = max_block;
  for (const Implementation& one : changed) {
    // One that has only got another end is there twice.
    const bool has_same_start = std::ranges::count_if(changed, [&](const Implementation& other) {
                                  return other.address == one.address && other.span.from == one.span.from &&
                                         other.known_from == one.known_from;
                                }) > 1;
    first = std::min(first, has_same_start ? one.span.until.block : one.span.from.block);
  }
  return first;
}

}  // namespace

std::vector<Address> set_implementations(pg::Connection& db, ChainId chain_id,
                                         const std::map<Address, Implementations>& contracts,
                                         const std::set<Address>& with_new_abis) {
  db.script("SELECT FROM abi_revision FOR UPDATE");
  std::map<Address, BlockNumber> changed_from;
  for (const auto& [contract, implementations] : contracts) {
    BlockNumber first = first_difference(stored_implementations(db, chain_id, contract), implementations);
    for (const Implementation& one : implementations) {
      if (with_new_abis.contains(one.address)) first = std::min(first, one.span.from.block);
    }
    if (first == max_block) continue;
    changed_from[contract] = first;
    db.query("DELETE FROM contract_implementations WHERE chain_id = $1 AND address = $2", chain_id, contract);
    for (const auto& [address, span, known_from] : implementations) {
      const bool ends = span.until.block < max_block;
      db.query(
          "INSERT INTO contract_implementations VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO "
          "NOTHING",
          chain_id, contract, address, span.from.block, span.from.log_index,
          ends ? std::optional(span.until.block) : std::nullopt,
          ends ? std::optional(span.until.log_index) : std::nullopt, known_from);
    }
  }
  std::vector<Address> changed;
  if (changed_from.empty()) return changed;
  db.script("UPDATE abi_revision SET revision = revision + 1");
  const BlockRange stored = lock_stored_blocks(db, chain_id);
  for (const auto& [contract, first] : changed_from) {
    request_redecode(db, chain_id, {to_hex(contract)}, stored.within({first, max_block}));
    changed.push_back(contract);
  }
  return changed;
}

std::vector<StoredVerifiedAbi> load_verified_abis(pg::Connection& db, ChainId chain_id) {
  std::vector<StoredVerifiedAbi> abis;
  for (const pg::Row& row : db.query(fmt::format(R"(
      SELECT name, (SELECT string_agg(declaration, E'\n' ORDER BY id) FROM declarations WHERE id = ANY (declaration_ids)),
             i.address, {}
      FROM contract_implementations i
      JOIN explorer_contracts c ON (c.chain_id, c.address) = (i.chain_id, i.implementation)
      WHERE i.chain_id = $1 AND declaration_ids <> '{{}}'
      ORDER BY i.address, from_block DESC, from_log_index DESC, implementation = i.address, implementation)",
                                                 span_columns),
                                     chain_id))
    abis.push_back({row.text(0), row.lines(1), row.hex<Address>(2), span_in(row, 3), row.integer(7)});
  return abis;
}

}  // namespace ethidx::store
