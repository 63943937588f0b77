#include "ethidx/contracts/deployments.hpp"

#include "ethidx/base/log.hpp"
#include "proxies/code.hpp"

namespace ethidx::contracts {
namespace {

// Bisection takes a few seconds, so a slow explorer is waited for only where that has failed.
constexpr Duration patience_before_bisection = 3s;
constexpr Duration patience_as_last_resort = 15s;

}  // namespace

// Once one contract's block is known, a single question for each of the others rules most of them out.
Deployment Deployments::earliest(const SharedSet<Address>& addresses, Heights heights) {
  std::vector<Address> left(addresses.begin(), addresses.end());
  const std::map<Address, Known> known = load(left);
  Deployment first{{}, max_block};
  for (const auto& [address, one] : known) {
    if (one.is_exact && one.block < first.block) first = {address, one.block};
  }
  std::erase_if(
      left, [&](const Address& one) { return known.contains(one) && known.at(one).block >= first.block; });

  std::optional<std::string> without_code;
  std::vector<Address> later;
  for (BlockNumber checked_for = max_block; !left.empty() && first.block > 0;) {
    if (first.block < checked_for) {
      checked_for = first.block;
      try {
        std::vector<Address> older = with_code(left, first.block - 1);
        std::ranges::set_difference(left, older, std::back_inserter(later));
        left = std::move(older);
        continue;
      } catch (const NoState&) {
        // Then each is asked for by itself, which an explorer may answer.
      }
    }
    const Address address = left.back();
    left.pop_back();
    try {
      const BlockNumber block = find(address, heights.head);
      if (block <= heights.finalized) store({address}, {block, true});
      if (block < first.block) first = {address, block};
    } catch (const NotDeployed& absent) {
      without_code = absent.what();
    }
  }
  if (first.block == max_block) throw NotDeployed("{}", without_code.value());
  if (first.block <= heights.finalized) store(later, {first.block, false});
  return first;
}

std::vector<Address> Deployments::with_code(const std::vector<Address>& addresses, BlockNumber block) {
  std::vector<StateQuery> queries;
  queries.reserve(addresses.size());
  for (const Address& address : addresses) queries.push_back({StateQuery::Kind::code, address, {}, {block}});
  // The code itself is not kept, since that of 100,000 contracts would fill the memory.
  std::vector<Address> contracts;
  const auto take = [&](const StateReader::Answers& answers) {
    for (const auto& [index, code] : answers) {
      if (code && !code->empty()) contracts.push_back(addresses[index]);
    }
  };
  state_.read_each(queries, take, stop_);
  std::ranges::sort(contracts);
  return contracts;
}

BlockNumber Deployments::find(const Address& address, BlockNumber head) {
  if (!asked_) asked_.emplace(explorers_, chain_id_);
  const Instant began = Clock::now();
  if (const auto block = by_explorer(address, head, patience_before_bisection)) return *block;
  const bool was_slow = Clock::now() - began >= patience_before_bisection;
  try {
    return by_bisection(address, head);
  } catch (const NoState&) {
    if (!was_slow) throw;
    asked_.emplace(explorers_, chain_id_);
    if (const auto block = by_explorer(address, head, patience_as_last_resort)) return *block;
    throw;
  }
}

std::optional<BlockNumber> Deployments::by_explorer(const Address& address, BlockNumber head,
                                                    Duration patience) {
  const std::optional<ExplorerContract> claim = asked_->deployment_of(address, patience, stop_);
  if (!claim) return std::nullopt;
  std::optional<BlockNumber> block = claim->deployed_in;
  if (!block) {
    if (const auto creation = state_.creation(claim->deployed_by.value(), address, stop_))
      block = creation->block;
  }
  if (!block) return std::nullopt;
  const std::optional<bool> had_code = *block == 0 || *block > head ? false : has_code(address, *block - 1);
  const std::optional<bool> has_it = *block > head ? false : has_code(address, *block);
  if (had_code == true || has_it == false) {
    log::warning("{} says that {} was deployed in block {}, and the chain does not", claim->explorer,
                 to_hex(address), *block);
    return std::nullopt;
  }
  if (had_code && has_it) return block;
  return claim->deployed_by ? by_receipt(address, *claim->deployed_by) : std::nullopt;
}

/// Receipts are kept for much longer than state.
std::optional<BlockNumber> Deployments::by_receipt(const Address& address, const Hash32& transaction) {
  const std::optional<Creation> creation = state_.creation(transaction, address, stop_);
  if (!creation || (!creation->is_direct && !creation->is_in_a_log)) return std::nullopt;
  if (!creation->is_direct) {
    log::warning(
        "an explorer says that another contract created {} in block {}. The receipt names it, but only an "
        "archive node could show that it is no older",
        to_hex(address), creation->block);
  }
  return creation->block;
}

BlockNumber Deployments::by_bisection(const Address& address, BlockNumber head) {
  const StateQuery now{StateQuery::Kind::code, address, {}, StateAt::latest(head)};
  const Bytes code = state_.read({&now, 1}, stop_).front().value_or(Bytes());
  if (code.empty()) throw NotDeployed("{} has no code at block {}", to_hex(address), head);
  if (delegate_in(code))
    throw Unanswered("{} is an account that delegates to a contract, and may have done so before",
                     to_hex(address));

  BlockNumber without = -1;  // The highest block at which it had no code, or for which that cannot be told.
  BlockNumber with = head;
  bool is_sure = true;
  while (with - without > 1) {
    const BlockNumber middle = without + (with - without) / 2;
    const std::optional<bool> has_it = has_code(address, middle);
    (has_it == true ? with : without) = middle;
    if (has_it != true) is_sure = has_it.has_value();
  }
  if (!is_sure)
    throw NoState("{} is older than the endpoints' state, which starts at block {}", to_hex(address), with);
  return with;
}

std::optional<bool> Deployments::has_code(const Address& address, BlockNumber block) {
  try {
    return !with_code({address}, block).empty();
  } catch (const NoState&) {
    return std::nullopt;
  }
}

std::map<Address, Deployments::Known> Deployments::load(const std::vector<Address>& addresses) const {
  std::map<Address, Known> known;
  if (!database_) return known;
  for (const pg::Row& row : pg::Session(*database_, stop_).run([&](pg::Connection& db) {
         return db.query(R"(SELECT address, block_number, is_exact FROM contract_deployments
                            WHERE chain_id = $1 AND address IN (SELECT unnest($2::text[])))",
                         chain_id_, addresses);
       }))
    known[row.hex<Address>(0)] = {row.integer(1), row.boolean(2)};
  return known;
}

void Deployments::store(const std::vector<Address>& addresses, Known known) const {
  if (!database_ || addresses.empty()) return;
  pg::Session(*database_, stop_).run([&](pg::Connection& db) {
    db.query(R"(INSERT INTO contract_deployments AS old SELECT $1, unnest($2::text[]), $3, $4 ORDER BY 2
                ON CONFLICT (chain_id, address) DO UPDATE SET block_number = $3, is_exact = $4 WHERE NOT old.is_exact)",
             chain_id_, addresses, known.block, known.is_exact);
  });
}

}  // namespace ethidx::contracts
