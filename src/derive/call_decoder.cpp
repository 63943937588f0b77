#include "ethidx/derive/call_decoder.hpp"

#include "ethidx/abi/abi_file.hpp"
#include "ethidx/derive/redecoder.hpp"
#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/functions.hpp"

namespace ethidx::derive {
namespace {

constexpr int64_t calls_per_step = 5'000;

/// A creation has its code as its input. In `transaction_traces` it has a receiver too.
std::string selected_calls(const store::Table& table) {
  return fmt::format(
      R"(FROM {} WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 AND to_address IS NOT NULL
                          AND type::text NOT LIKE 'create%' AND length(input) % 32 = 4
                          AND ($4::text[] IS NULL OR to_address = ANY ($4)
                               OR '0x' || encode(substring(input FOR 4), 'hex') = ANY ($4)))",
      table.name);
}

std::vector<abi::Declaration> functions_in(const std::string& abi) {
  try {
    return abi::parse_whole_abi(abi).functions;
  } catch (const abi::SyntaxError&) {
    return {};  // An explorer may give anything.
  }
}

}  // namespace

void CallDecoder::load_abis(pg::Connection& db) {
  std::vector<VerifiedFunctions> verified;
  for (const auto& [contract, implementation, blocks] : store::verified_scopes(db, chain_id_)) {
    auto& functions = verified_[implementation];
    if (!functions) {
      functions = std::make_shared<std::vector<abi::Declaration>>(
          functions_in(store::verified_abi_text(db, chain_id_, implementation)));
    }
    verified.push_back({contract, blocks, functions});
  }
  catalog_.set_abis(stored_abis(db, chain_id_), verified);
}

int64_t CallDecoder::prepare(pg::Connection& db, const std::set<Selector>& selectors) {
  std::vector<Selector> unknown;
  std::ranges::copy_if(selectors, std::back_inserter(unknown),
                       [this](const Selector& selector) { return !catalog_.has_signature(selector); });
  if (!unknown.empty()) {
    for (const auto& [selector, texts] : store::stored_function_signatures(db, unknown)) {
      std::vector<abi::Declaration> functions;
      std::ranges::transform(texts, std::back_inserter(functions), abi::parse_declaration);
      catalog_.add_signatures(selector, functions);
    }
  }
  const int64_t revision = store::abi_revision(db);
  const std::scoped_lock lock(loading_);
  if (revision > abi_revision_) load_abis(db);
  return abi_revision_ = std::max(abi_revision_, revision);
}

BlockRange CallDecoder::next_blocks(pg::Connection& db, const store::Table& table, BlockRange& window,
                                    const std::optional<std::vector<std::string>>& topics) const {
  return first_blocks_to_redecode(db, selected_calls(table), chain_id_, window, topics, calls_per_step);
}

int64_t CallDecoder::redecode(pg::Connection& db, const store::Table& table, BlockRange blocks,
                              const std::optional<std::vector<std::string>>& topics,
                              std::set<Selector>& awaited) {
  enum Column { place, contract, block, input };
  // A row's place stays the same while its block is locked, and tells it from the others in its partition.
  const pg::Result rows =
      db.query(fmt::format("SELECT ctid, to_address, block_number, '0x' || encode(input, 'hex') {}",
                           selected_calls(table)),
               chain_id_, blocks.from, blocks.to, topics);
  std::vector<Bytes> inputs;
  std::set<Selector> selectors;
  for (const pg::Row& row : rows) {
    if (const auto selector = selector_in(inputs.emplace_back(parse_hex(row.view(input)).value())))
      selectors.insert(*selector);
  }
  prepare(db, selectors);

  pg::CopyBuffer updates;
  for (auto data = inputs.begin(); const pg::Row& row : rows) {
    const DecodedCall decoded = catalog_.decode({row.hex<Address>(contract), row.integer(block), *data++});
    if (decoded.awaited) awaited.insert(*decoded.awaited);
    // No result may only mean that this process lacks the library, so it replaces nothing.
    if (decoded.method.empty()) continue;
    updates.begin_row(4);
    updates.text(row.view(place));
    updates.bigint(row.integer(block));
    updates.text(decoded.method);
    updates.jsonb(decoded.arguments);
  }
  if (updates.view().empty()) return 0;
  db.script("CREATE TEMPORARY TABLE decoded_calls (place text, block bigint, name text, decoded jsonb)");
  db.copy("decoded_calls", std::array{updates.view()});
  const int64_t changed = db.query(fmt::format(R"(
      UPDATE {} t SET method = name, arguments = decoded FROM decoded_calls
      WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 AND block_number = block AND t.ctid = place::tid
        AND (method, arguments) IS DISTINCT FROM (name, decoded))",
                                               table.name),
                                   chain_id_, blocks.from, blocks.to)
                              .affected();
  db.script("DROP TABLE decoded_calls");
  return changed;
}

}  // namespace ethidx::derive
