#include "export_range.hpp"

#include "ethidx/query/lookups.hpp"
#include "ethidx/store/catalog/stored_time.hpp"

namespace ethidx::cli {
namespace {

using Kind = BlockExpression::Kind;

bool is_relative(const std::optional<BlockExpression>& block) {
  return block && (block->kind == Kind::latest || block->kind == Kind::finalized || block->kind == Kind::age);
}

/// The chain as the database knows it.
class StoredChain {
 public:
  StoredChain(pg::Connection& db, const Chain& chain, TaskCode task, const store::SelectionCoverage& coverage)
      : db_(db), chain_(chain), task_(task), coverage_(coverage) {
    const query::StoredTip tip = query::stored_tip(db, chain.id);
    head_ = std::max(tip.head, coverage.known().span().to);
    latest_ = coverage.stored().empty() ? head_ : coverage.stored().span().to;
    finalized_ = std::min(tip.finalized, latest_);
  }

  [[nodiscard]] BlockNumber height_of(const BlockExpression& block) const {
    if (block.kind == Kind::number) return block.amount;
    return std::max<BlockNumber>(0, (block.kind == Kind::latest ? latest_ : finalized_) - block.amount);
  }

  // Stored timestamps only bracket a day's boundary. If the known blocks start or end within that bracket,
  // that is taken for the boundary, so no false gap is reported.

  [[nodiscard]] BlockNumber first_since(int64_t start) const {
    const store::Moment moment = locate(start);
    const auto known = coverage_.known().first_within({moment.block, moment.plausible.to});
    return known ? known->from : moment.block;
  }

  [[nodiscard]] BlockNumber last_before(int64_t end) const {
    const store::Moment next = locate(end);
    const BlockNumber last = std::min(next.block - 1, head_);
    const auto known = coverage_.known().first_within({next.plausible.from - 1, last});
    return known && !coverage_.known().contains(last) ? known->to : last;
  }

 private:
  [[nodiscard]] store::Moment locate(int64_t seconds) const {
    if (const auto moment = store::locate_moment(db_, chain_, task_, seconds)) return *moment;
    throw UsageError("no {} of {} are stored, so a date names no block; give block numbers", to_string(task_),
                     chain_.name);
  }

  pg::Connection& db_;
  const Chain& chain_;
  TaskCode task_;
  const store::SelectionCoverage& coverage_;
  BlockNumber head_ = 0;
  BlockNumber latest_ = 0;
  BlockNumber finalized_ = 0;
};

}  // namespace

ExportRange::ExportRange(const Settings& settings, const CommandLine& line) {
  const std::optional<Value> from = settings.find("from");
  const std::optional<Value> to = settings.find("to");
  if (from) from_ = parse_block_expression(*from);
  if (to) to_ = parse_block_expression(*to);
  if (from_ && from_->kind == Kind::count) throw from->wrong("a count such as +1000 goes in --to");
  if (from_ && to_ && from_->kind == Kind::date && to_->kind == Kind::date && from_->amount > to_->amount)
    throw UsageError("the range is reversed: {} is after {}; swap them", from->text, to->text);
  // The relative start of a file's stream meant the head of its first run.
  if (is_relative(from_) && !line.flags.contains("from")) from_.reset();
  // A contract has no rows before its deployment.
  if (from_ && from_->kind == Kind::deployment) from_.reset();
  if (to_ && to_->kind == Kind::deployment) throw to->wrong("deployment goes in --from");
}

bool ExportRange::has_number() const {
  return (from_ && from_->kind == Kind::number) || (to_ && to_->kind == Kind::number);
}

ExportRange::Ends ExportRange::resolve(pg::Connection& db, const Chain& chain, TaskCode task,
                                       const store::SelectionCoverage& coverage) const {
  const StoredChain stored(db, chain, task, coverage);
  Ends ends;
  if (from_)
    ends.from = from_->is_time() ? stored.first_since(from_->first_second()) : stored.height_of(*from_);
  if (!to_) return ends;
  if (to_->kind == Kind::count) {
    ends.to = ends.from.value_or(coverage.known().span().from) + to_->amount - 1;
  } else {
    ends.to = to_->is_time() ? stored.last_before(to_->second_after()) : stored.height_of(*to_);
  }
  if (ends.from.value_or(0) > *ends.to) {
    throw UsageError(
        "the range holds no block of {}: it starts at {} and ends at {}; `ethidx status` shows what is "
        "stored",
        chain.name, ends.from.value_or(0), *ends.to);
  }
  return ends;
}

}  // namespace ethidx::cli
