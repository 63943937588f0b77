#include "output_runner.hpp"

#include "commands/commands.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/outputs/archive.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "ethidx/query/output_status.hpp"
#include "ethidx/store/catalog/streams.hpp"

namespace ethidx::cli {
namespace {

// The newest file is written again in each round, and that should take a small share of the time.
constexpr Duration least_between_rounds = 3s;
constexpr Duration most_between_rounds = 1min;
constexpr int rest_per_working_time = 10;
constexpr auto long_hold = 10min;

}  // namespace

void OutputRunner::apply(const ChainPlan& plan, const std::vector<sync::Job>& jobs, const chain::Tip& tip) {
  std::vector<outputs::RunStream> streams;
  streams.reserve(jobs.size());
  for (const sync::Job& job : jobs)
    streams.push_back({job.stream, job.task, job.blocks, job.levels.cross_checked});
  apply_webhooks(plan, streams, tip);

  housekeeper_ = {};
  streams_ = streams;
  const config::OutputRequest& request = plan.outputs;
  housekeeping_ = {request.archive};
  if (request.keep_seconds) housekeeping_.keep = {*request.keep_seconds, streams_};
  if (request.archive)
    session_.transaction(
        [&](pg::Connection& db) { outputs::register_archive(db, run_.chain().id, request.archive.value()); });
  if (request.archive || request.keep_seconds)
    housekeeper_ = run_.group().spawn([this](const std::stop_token& stop) { keep_house(stop); });
}

void OutputRunner::apply_webhooks(const ChainPlan& plan, std::vector<outputs::RunStream> streams,
                                  const chain::Tip& tip) {
  std::erase_if(streams, [](const outputs::RunStream& one) { return one.task != TaskCode::events; });
  const std::vector<config::WebhookRequest>& requests = plan.outputs.webhooks;
  if (streams.empty() && !requests.empty())
    throw UsageError("a webhook sends events, and no stream has that task");
  std::erase_if(senders_, [&](const auto& entry) {
    const outputs::Webhook& webhook = entry.second.webhook;
    return webhook.streams != streams ||
           std::ranges::count(requests, webhook.settings, &config::WebhookRequest::settings) == 0;
  });
  for (const auto& [settings, start] : requests) {
    if (senders_.contains(settings.name)) continue;
    endpoints::ChainView view(run_.endpoints(), run_.group());
    const BlockNumber first = !start                 ? 0
                              : start->fixed_start() ? start->fixed_start().value()
                                                     : start->resolve(view, tip).from;
    Sender& sender = senders_[settings.name];
    sender.webhook = {settings, run_.chain().id, first, streams};
    session_.transaction([&](pg::Connection& db) { outputs::hold_rows_for(db, sender.webhook); });
    sender.thread = run_.group().spawn(
        [this, &sender, patience = plan.fetching.patience.value_or(0s)](const std::stop_token& stop) {
          outputs::deliver(session_.database(), sender.webhook, last_round_, patience, stop);
        });
  }
}

void OutputRunner::keep_house(const std::stop_token& stop) {
  const Heartbeat heartbeat("the archive and the removal of old rows", Heartbeat::Kind::background);
  pg::Session session(session_.database(), stop);
  pg::TableWatch watch(session_.database(), {"coverage", "changes"}, run_.chain().id);
  BlockNumber finalized = -1;
  for (Duration rest = least_between_rounds; sleep_for(rest, stop); Heartbeat::beat()) {
    const Instant began = Clock::now();
    const bool has_news = watch.take_change() || rest == 0s;
    const BlockNumber now_final =
        session.run([&](pg::Connection& db) { return store::final_block(db, run_.chain().id); });
    const bool has_more = (std::exchange(finalized, now_final) != now_final || has_news) && archive(session);
    rest = has_more ? 0s
                    : std::clamp(rest_per_working_time * (Clock::now() - began), least_between_rounds,
                                 most_between_rounds);
    if (const std::unique_lock turn(removing_, std::try_to_lock); turn) remove_old(session, false);
  }
}

bool OutputRunner::archive(pg::Session& session) {
  if (!housekeeping_.archive) return false;
  // A follower records what it wants a little late, and a file must wait for all of it.
  session.run([&](pg::Connection& db) {
    const BlockNumber last = store::final_block(db, run_.chain().id);
    for (const outputs::RunStream& one : streams_) {
      if (const BlockRange blocks = one.blocks.span().within({0, last});
          one.blocks.contains(max_block) && !blocks.empty())
        store::add_wanted(db, one.stream->id, one.task, one.blocks.within({blocks}).ranges().back());
    }
  });
  const outputs::ArchiveOutcome outcome =
      outputs::update_archive(session, run_.chain().id, *housekeeping_.archive);
  if (outcome.error && outcome.error != archive_error_)
    log::error("the archive is behind: {}", *outcome.error);
  if (!outcome.error && archive_error_) log::info("the archive goes on");
  archive_error_ = outcome.error;
  return outcome.has_more;
}

void OutputRunner::remove_old(pg::Session& session, bool is_last) {
  if (!housekeeping_.keep) return;
  housekeeping_.keep->awaits_survey = run_.board().is_surveyed;
  const outputs::KeepOutcome outcome = outputs::remove_old_blocks(session, run_.chain(), *housekeeping_.keep);
  if (removed_.empty() && !outcome.removed.empty() && !is_last)
    log::info("removed {}s {}, and will go on removing those past --keep", unit_of(run_.chain().id),
              to_string(outcome.removed, 3));
  removed_.add(outcome.removed);
  for (const outputs::Hold& hold : outcome.holds) {
    auto& [first, since] = holds_since_.try_emplace(hold.holder, -1, Instant()).first->second;
    if (std::exchange(first, hold.blocks.span().from) != hold.blocks.span().from) since = Clock::now();
    if (!is_last && Clock::now() < since + long_hold) continue;
    since = Clock::now() + 1h;
    log::warning(
        "{}s {} are past --keep, and stay for {}{}", unit_of(run_.chain().id), to_string(hold.blocks, 3),
        hold.holder,
        hold.remedy.empty() ? "" : fmt::format("; if that is no longer wanted, run `{}`", hold.remedy));
  }
}

int OutputRunner::report_webhooks() {
  int status = exit_done;
  for (const query::WebhookStatus& one :
       session_.run([&](pg::Connection& db) { return query::read_webhooks(db, run_.chain().id); })) {
    if (!senders_.contains(one.name)) continue;
    if (one.reason) {
      log::error("the webhook {} is at block {}, with {} unsent: {}", one.name, one.applied_block,
                 counted(one.pending, "message"), *one.reason);
      status = exit_incomplete;
      continue;
    }
    fmt::print("Webhook {}: at block {}, after {} in all.\n", one.name, one.applied_block,
               counted(one.delivered, "message"));
    if (one.awaited_blocks > 0) fmt::print("  A later run sends the rest, once it is final.\n");
  }
  return status;
}

int OutputRunner::finish() {
  last_round_ = true;
  for (auto& [name, sender] : senders_) sender.thread.join();
  housekeeper_ = {};
  run_.group().check();
  const int status = senders_.empty() ? exit_done : report_webhooks();
  while (archive(session_)) remove_old(session_, false);
  remove_old(session_, true);
  if (housekeeping_.archive && !archive_error_)
    fmt::print("Archived the final {}s in {}.\n", unit_of(run_.chain().id), housekeeping_.archive->string());
  if (!removed_.empty())
    fmt::print("Removed {}s {}, which are past --keep.\n", unit_of(run_.chain().id), to_string(removed_, 3));
  std::fflush(stdout);
  return archive_error_ ? exit_incomplete : status;
}

}  // namespace ethidx::cli
