#include "ethidx/sync/job.hpp"

namespace ethidx::sync {

Job::Job(Stream of, TaskCode code, RangeSet wanted, LevelBounds bounds)
    : stream(std::make_shared<Stream>(std::move(of))),
      task(code),
      dataset(&store::dataset_of(stream->chain_id, code)),
      blocks(std::move(wanted)),
      levels(bounds) {
  if (stream->factory_id) factory = std::make_shared<Factory>(*stream->factory_id, levels.least);
}

std::string describe(const JobGroup& jobs) {
  const std::string& first = jobs.front()->stream->name;
  if (jobs.size() == 1) return "the stream " + first;
  const std::string& second = jobs[1]->stream->name;
  if (jobs.size() == 2) return fmt::format("the streams {} and {}", first, second);
  return fmt::format("the streams {}, {} and {} more", first, second, jobs.size() - 2);
}

LevelBounds level_bounds(const Stream& stream, TaskCode task, std::optional<Verification> asked) {
  if (store::dataset_of(stream.chain_id, task).table.reads_traces)
    return {.cross_checked = asked != Verification::checked};
  if (asked) return {*asked, *asked};
  if (!family_of(stream.chain_id).has_proofs) return {};
  const bool is_filtered = !stream.filter.selects_all() || stream.factory_id;
  return {Verification::checked,
          is_filtered ? Verification::checked
                      : store::dataset_of(stream.chain_id, task).table.strongest_by_default,
          true};
}

void add_job(std::vector<Job>& jobs, Job job) {
  const auto same = std::ranges::find(jobs, job.key(), &Job::key);
  if (same == jobs.end()) return jobs.push_back(std::move(job));
  same->blocks.add(job.blocks);
  same->levels = {std::max(same->levels.least, job.levels.least),
                  std::max(same->levels.most, job.levels.most),
                  same->levels.cross_checked || job.levels.cross_checked};
}

bool JobBoard::post(std::vector<Job> jobs) {
  const auto are_alike = [](const Job& one, const Job& other) {
    return one.key() == other.key() && one.blocks == other.blocks && one.levels == other.levels &&
           one.joins_transactions == other.joins_transactions;
  };
  for (Job& job : jobs)
    job.joins_transactions =
        std::ranges::count(jobs, JobKey(job.stream->id, TaskCode::transactions), &Job::key) > 0;
  const auto posted = jobs_.lock();
  if (std::ranges::equal(*posted, jobs, are_alike)) return false;
  *posted = std::move(jobs);
  ++revision_;
  return true;
}

}  // namespace ethidx::sync
