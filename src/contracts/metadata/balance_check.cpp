#include "ethidx/contracts/balance_check.hpp"

#include "ethidx/abi/function.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/store/catalog/contract_facts.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "multicall.hpp"
#include "values.hpp"

namespace ethidx::contracts {
namespace {

constexpr int64_t tokens_per_check = 100;
constexpr int64_t holders_per_token = 8;

// One statement, so that the balances are those of the block that it gives. The holders are those from a
// random address on, which needs no sorting, and the one that differed the last time.
constexpr std::string_view sample_of_balances = R"(
    SELECT applied, (SELECT block_hash FROM unfinalized_blocks WHERE chain_id = $1 AND block_number = applied),
           t.token, b.holder, b.balance
    FROM projections p,
    LATERAL (SELECT t.token, c.holder AS differing, '0x' || md5(random()::text) AS start
             FROM erc20_projection_tokens t LEFT JOIN erc20_checks c USING (chain_id, token)
             WHERE t.projection = p.name AND shown AND ('transfer' = ANY (kinds) OR counts_deposits)
               AND (c.token IS NULL OR c.block_number < applied AND (NOT $5::integer::boolean
                                                                     OR checked_at < now() - interval '1 hour'))
             ORDER BY checked_at NULLS FIRST, events DESC LIMIT $3) AS t,
    LATERAL (SELECT DISTINCT * FROM (
               (SELECT holder, balance FROM erc20_balances WHERE (token, holder, projection) = (t.token, differing, p.name))
               UNION ALL
               (SELECT holder, balance FROM erc20_balances WHERE token = t.token AND projection = p.name AND holder >= start
                ORDER BY holder LIMIT $4)
               UNION ALL
               (SELECT holder, balance FROM erc20_balances WHERE token = t.token AND projection = p.name AND holder < start
                  AND holder <> '0x' || repeat('0', 40) ORDER BY holder LIMIT $4)
               LIMIT $4) AS picked) AS b
    WHERE p.name = $2 AND (SELECT state = 'current' AND NOT rebuilding FROM projection_status WHERE name = $2)
      -- Some tokens mint by a transfer from themselves.
      AND NOT (b.holder = t.token AND b.balance < 0)
    ORDER BY t.token)";

enum SampleColumn { applied_block, applied_hash, sampled_token, sampled_holder, sampled_balance };

struct Comparison {
  int64_t holders = 0;
  std::optional<std::string> holder;
  std::optional<std::string> balance;
  std::optional<std::string> balance_of;
};

std::map<Address, Comparison> compare(const pg::Result& sample, StateReader& state,
                                      const std::stop_token& stop) {
  static const abi::Declaration balance_of = abi::parse_declaration("balanceOf(address)");
  std::vector<PlainCall> calls;
  for (const pg::Row& row : sample)
    calls.push_back({row.hex<Address>(sampled_token),
                     abi::encode_call(balance_of, std::array{row.view(sampled_holder)}).value()});
  StateAt at{sample.front().integer(applied_block)};
  if (!sample.front().is_null(applied_hash)) at.hash = sample.front().hex<Hash32>(applied_hash);
  const std::vector<std::optional<StateAnswer>> answers = Multicall(state, stop).call(calls, at);

  std::map<Address, Comparison> tokens;
  for (auto answer = answers.begin(); const pg::Row& row : sample) {
    const std::optional<StateAnswer>& given = *answer++;
    if (!given) continue;
    Comparison& token = tokens[row.hex<Address>(sampled_token)];
    const std::optional<std::string> amount = amount_answered(*given);
    token.holders += amount ? 1 : 0;
    if (amount && amount != row.view(sampled_balance))
      token = {token.holders, row.text(sampled_holder), row.text(sampled_balance), amount};
  }
  return tokens;
}

}  // namespace

void check_balances(pg::Session& session, StateReader& state, ChainId chain_id, const std::string& projection,
                    bool is_routine) {
  int64_t rollback = 0;
  const pg::Result sample = session.run([&](pg::Connection& db) {
    rollback = store::last_rollback(db, chain_id);
    // The projection's tables come with its first state, and `ethidx drop` may have taken them since.
    if (db.query("SELECT to_regclass('erc20_projection_tokens')").front().is_null(0))
      return pg::Result(nullptr);
    return db.query(std::string(sample_of_balances), chain_id, projection, tokens_per_check,
                    holders_per_token, is_routine ? 1 : 0);
  });
  if (sample.empty()) return;
  const std::map<Address, Comparison> tokens = compare(sample, state, session.stop_token());
  const BlockNumber block = sample.front().integer(applied_block);
  const bool is_stored = session.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, chain_id, {});
    if (store::last_rollback(db, chain_id) != rollback) return false;
    for (const auto& [token, one] : tokens) {
      db.defer(R"(INSERT INTO erc20_checks VALUES ($1, $2, $3, $4, $5::text IS NOT NULL, $5, $6, $7)
                  ON CONFLICT (chain_id, token) DO UPDATE SET block_number = $3, holders = $4, differs = excluded.differs,
                    holder = $5, balance = $6, balance_of = $7, checked_at = now())",
               chain_id, token, block, one.holders, one.holder, one.balance, one.balance_of);
    }
    return true;
  });
  const auto differs = [](const auto& entry) { return entry.second.holder.has_value(); };
  const auto first = std::ranges::find_if(tokens, differs);
  if (!is_stored || first == tokens.end()) return;
  const auto others = std::ranges::count_if(tokens, differs) - 1;
  log::warning(
      "the balances of {}{} differ from balanceOf, as those of a token that rebases do; see erc20_checks",
      to_hex(first->first), others > 0 ? fmt::format(" and {} more", others) : "");
}

}  // namespace ethidx::contracts
