#include "assignment.hpp"

#include "ethidx/model/filter_difference.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::sync {
namespace {

// With more children, one search by topic costs less than the many that would list them.
constexpr size_t most_listed_children = 2000;

/// Ends the order where the doubt begins or ends.
void heed(Order& order, const store::SuspectRange& suspect) {
  const std::optional<BlockRange> doubted = suspect.blocks.first_within(order.blocks);
  if (!doubted) return;
  if (doubted->from > order.blocks.from) {
    order.blocks.to = doubted->from - 1;
    return;
  }
  order.blocks = *doubted;
  if (suspect.liar) return order.liars.push_back(*suspect.liar);
  order.disputed_at = std::max(suspect.level, order.disputed_at.value_or(suspect.level));
}

void borrow(Order& order, const ReusedCoverage& loan) {
  const std::optional<BlockRange> lent = loan.blocks.first_within(order.blocks);
  if (!lent || order.is_void) return;
  if (lent->from > order.blocks.from) {
    order.blocks.to = lent->from - 1;
    return;
  }
  order.is_void = contains(loan.reused.filter, order.filter);
  const std::optional<Filter> rest = difference(order.filter, loan.reused.filter);
  if (!rest && !order.is_void) return;
  order.filter = rest.value_or(Filter{});
  order.blocks = *lent;
  order.reused_streams.push_back(loan.reused.id);
}

}  // namespace

FetchRequest Order::request(TaskCode task, BlockRange part, const chain::Tip& tip) const {
  FetchRequest made{.blocks = part,
                    .filter = filter,
                    .head = tip.head,
                    .finalized = tip.finalized,
                    .task = task,
                    .joins_transactions = joins_transactions};
  if (children)
    made.also_matches = [this](const Log& log) {
      return children->include(log.body.address, log.key.block_number);
    };
  return made;
}

std::vector<store::SuspectRange> suspects_of(const Job& job, std::vector<store::SuspectRange> all) {
  std::erase_if(all,
                [&](const store::SuspectRange& one) { return JobKey(one.stream_id, one.task) != job.key(); });
  return all;
}

Order Assignment::order_for(BlockRange blocks) const {
  Order order{.blocks = blocks, .filter = job.stream->filter, .joins_transactions = job.joins_transactions};
  for (const store::SuspectRange& suspect : suspects) heed(order, suspect);
  // Another stream's rows there may be the very ones that are in doubt.
  if (order.liars.empty() && !order.disputed_at) {
    for (const ReusedCoverage& loan : reusable) borrow(order, loan);
  }
  if (!job.factory) return order;
  order.children = job.factory->children();
  if (auto listed = order.children->listed(order.blocks.to, most_listed_children)) {
    order.is_void |= listed->empty();
    order.filter.addresses = std::move(*listed);
  }
  return order;
}

std::vector<ReusedCoverage> find_reusable(pg::Connection& db, const Job& job, BlockRange blocks,
                                          const std::vector<Stream>& streams) {
  std::vector<ReusedCoverage> reusable;
  if (job.task != TaskCode::events || blocks.empty()) return reusable;
  for (const Stream& other : streams) {
    if (other.factory_id != job.stream->factory_id || !difference(job.stream->filter, other.filter)) continue;
    RangeSet covered = store::covered_blocks(db, other.id, job.task, blocks, job.levels.least);
    if (!covered.empty()) reusable.push_back({other, std::move(covered)});
  }
  return reusable;
}

}  // namespace ethidx::sync
