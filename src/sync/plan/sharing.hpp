#pragma once

#include "ethidx/model/transport.hpp"
#include "ethidx/sync/job.hpp"

namespace ethidx::sync {

/// A number for each job. Any jobs with the same number may share a fetch in that lane.
///
/// One search has one filter, which must be widened to take the logs of them all. For a backfill it may take
/// no others: a busy token's transfers must not be read for the sake of its rare events. At the head the
/// blocks are few, and a round trip costs more than some needless logs.
std::vector<size_t> sharing_classes(const JobGroup& jobs, Lane lane);

}  // namespace ethidx::sync
