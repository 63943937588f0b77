#pragma once

#include "ethidx/pipeline/job.hpp"
#include "ethidx/pipeline/pace.hpp"

namespace ethidx::pipeline {

/// Blocks for which another stream has some of a job's logs stored.
struct Loan {
  Stream lender;
  RangeSet blocks;
};

/// What to ask for in the first blocks of a task.
struct Order {
  BlockRange blocks;
  Filter filter;
  std::optional<Children> children;  ///< If set, only their logs count.
  std::vector<StreamId> lenders;
  bool is_void = false;  ///< No log can match, so no endpoint need be asked.
};

/// A job in the hands of a crew.
struct Assignment {
  Job job;
  std::shared_ptr<Pace> pace = std::make_shared<Pace>();
  std::vector<Loan> loans;
  bool others_may_serve = false;  ///< Another process has endpoints that this one cannot reach.

  [[nodiscard]] Order order_for(BlockRange blocks) const;
};

/// Loans for `blocks` of the job from `streams`, as when an address was added to a stream that is stored.
std::vector<Loan> find_loans(store::Connection& db, const Job& job, BlockRange blocks,
                             const std::vector<Stream>& streams);

}  // namespace ethidx::pipeline
