#include "plan/scheduler.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "made_up_jobs.hpp"

using namespace ethidx;
using namespace ethidx::sync;

namespace {

/// A scheduler with a clock, and with a database that is only the blocks that each stream has stored.
struct Rig {
  explicit Rig(bool follows) : scheduler(follows) {}

  [[nodiscard]] std::vector<Scheduler::Reading> readings() {
    std::vector<Scheduler::Reading> all;
    for (const auto& job : jobs) {
      all.push_back({job, job->blocks});
      all.back().missing.remove(stored[job->stream->id]);
    }
    return all;
  }

  void read(BlockNumber priority_from = 0) {
    scheduler.begin_reading();
    scheduler.finish_reading(readings(), priority_from, now);
  }

  std::optional<ScheduledTask> next(Lane lane) {
    return scheduler.next_task(lane, now, [](const JobGroup&) { return 100; });
  }

  /// As "1+2: 5-9", or "none".
  std::string take(Lane lane) {
    const std::optional<ScheduledTask> task = next(lane);
    if (!task) return "none";
    last = *task;
    std::string text;
    for (const auto& job : task->jobs) text += (text.empty() ? "" : "+") + job->stream->name;
    return text + ": " + to_string(task->blocks);
  }

  void store(const ScheduledTask& task) {
    for (const auto& job : task.jobs) {
      stored[job->stream->id].add(task.blocks);
      scheduler.note_stored(task.ticket, job->key(), {task.blocks});
    }
  }

  void advance(BlockNumber head) { scheduler.advance(head, head, now); }

  Scheduler scheduler;
  Instant now = Instant() + 1h;
  JobGroup jobs;
  std::map<StreamId, RangeSet> stored;
  ScheduledTask last;
};

struct Bounded : Rig {
  Bounded() : Rig(false) {}
};

/// It follows two contracts from block 1. The head is 500, and the blocks up to 499 are stored.
struct CaughtUp : Rig {
  CaughtUp() : Rig(true) {
    for (const uint8_t id : {1, 2}) {
      jobs.push_back(made_up_job(id, contract(id), {1, max_block}));
      stored[id] = {{1, 499}};
    }
    advance(500);
    read();
  }
};

/// Drives a scheduler with random events, as executors, a planner, a chain and a user would.
class World : public Rig {
 public:
  explicit World(unsigned seed) : Rig(seed % 4 != 0), follows_(seed % 4 != 0), random_(seed) {
    for (int count = 1 + below(5); count > 0; --count) add_job();
    if (follows_) advance(head_);
    read();
  }

  void step() {
    now += std::chrono::milliseconds(below(400));
    const int dice = below(100);
    if (dice < 35) return take_task(below(2) == 0 ? Lane::head : Lane::backfill);
    if (dice < 65) return work(true);
    if (dice < 75) return deliver_news();
    if (dice < 83) return turn_reading();
    if (dice < 86) return edit();
    if (dice < 88) return lose_coverage();
    if (!follows_) return;
    if (dice < 96) return advance(head_ += below(20) == 0 ? 3000 : 1 + below(3));
    reorg(head_ - below(6));
  }

  /// With no more faults, everything must get stored.
  void require_completion() {
    if (reading_) turn_reading();
    for (int turn = 0; turn < 10'000 && (turn < 2 || !is_complete()); ++turn) {
      now += 1min;
      read();
      for (const auto& job : jobs) {
        if (!follows_) scheduler.revive(job->key(), {all_blocks});
      }
      for (const Lane lane : {Lane::head, Lane::backfill}) take_task(lane);
      while (!parts_.empty()) work(false);
      while (!news_.empty()) deliver_news();
    }
    REQUIRE(is_complete());
    CHECK(scheduler.is_backfill_idle());
    CHECK_FALSE(scheduler.holdup());
    for (const Lane lane : {Lane::head, Lane::backfill}) CHECK(take(lane) == "none");
    collect_ended();
    CHECK(open_.empty());
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }

  [[nodiscard]] bool is_complete() {
    return std::ranges::none_of(readings(), [&](const auto& reading) {
      return reading.missing.overlaps({0, head_});
    });
  }

  void add_job() {
    const BlockNumber from = below(300);
    const BlockNumber to = follows_ && below(4) > 0 ? max_block : from + below(100);
    ++last_id_;
    jobs.push_back(made_up_job(last_id_, below(5) == 0 ? Filter() : contract(last_id_ % 200), {from, to}));
  }

  void edit() {
    if (jobs.size() > 1 && below(2) == 0) jobs.erase(jobs.begin() + below(static_cast<int>(jobs.size())));
    if (jobs.size() < 6) add_job();
  }

  /// As when a liar's work is withdrawn.
  void lose_coverage() {
    const BlockNumber from = below(static_cast<int>(head_));
    stored[jobs.front()->stream->id].remove(BlockRange{from, from + below(50)});
  }

  /// The database is read at the start, and the scheduler hears of it some events later.
  void turn_reading() {
    if (reading_) return scheduler.finish_reading(*std::exchange(reading_, std::nullopt), head_ - 50, now);
    scheduler.begin_reading();
    reading_ = readings();
  }

  void collect_ended() {
    for (const Ticket ticket : scheduler.take_ended()) REQUIRE(open_.erase(ticket) == 1);
    std::erase_if(parts_, [&](const ScheduledTask& part) { return !open_.contains(part.ticket); });
  }

  void take_task(Lane lane) {
    collect_ended();
    const std::optional<ScheduledTask> task = next(lane);
    if (!task) return;
    REQUIRE_FALSE(task->blocks.empty());
    REQUIRE(task->blocks.to <= head_);
    REQUIRE(task->blocks.size() <= (lane == Lane::head ? 64 : 100));
    for (const auto& job : task->jobs) {
      REQUIRE(job->blocks.within({task->blocks}) == RangeSet{task->blocks});
      for (auto& [ticket, left] : open_) REQUIRE_FALSE(left[job->stream->id].overlaps(task->blocks));
    }
    for (const auto& job : task->jobs) open_[task->ticket][job->stream->id] = {task->blocks};
    parts_.push_back(*task);
  }

  /// A worker does the first blocks of a task. What it stores is in the database before the scheduler hears
  /// of it.
  void work(bool may_fail) {
    collect_ended();
    if (parts_.empty()) return;
    const auto part = parts_.begin() + below(static_cast<int>(parts_.size()));
    ScheduledTask slice = *part;
    slice.blocks = part->blocks.first(1 + below(80));
    part->blocks.from = slice.blocks.to + 1;
    if (part->blocks.empty()) parts_.erase(part);

    const int outcome = may_fail ? below(10) : 2;
    for (const auto& job : slice.jobs) {
      if (outcome > 1) stored[job->stream->id].add(slice.blocks);
      news_.emplace_back([this, outcome, job, ticket = slice.ticket, blocks = slice.blocks] {
        if (open_.contains(ticket)) open_[ticket][job->stream->id].remove(blocks);
        if (outcome == 0) scheduler.note_dead(ticket, job->key(), blocks, now);
        if (outcome == 1) scheduler.note_refused(ticket, job->key(), {blocks}, now);
        if (outcome > 1) scheduler.note_stored(ticket, job->key(), {blocks});
      });
    }
  }

  void deliver_news() {
    for (const auto& tell : std::exchange(news_, {})) tell();
  }

  void reorg(BlockNumber from) {
    collect_ended();
    std::set<Ticket> untouched;
    for (const auto& [ticket, left] : open_) {
      if (std::ranges::none_of(left, [&](const auto& own) { return own.second.overlaps({from, max_block}); }))
        untouched.insert(ticket);
    }
    for (auto& [id, blocks] : stored) blocks.remove(BlockRange{from, max_block});
    scheduler.roll_back(from);
    collect_ended();
    std::set<Ticket> left;
    for (const auto& [ticket, blocks] : open_) left.insert(ticket);
    REQUIRE(left == untouched);
    advance(head_ = std::max<BlockNumber>(400, from + below(4)));
  }

  bool follows_;
  std::mt19937 random_;
  BlockNumber head_ = 400;
  StreamId last_id_ = 0;
  std::optional<std::vector<Scheduler::Reading>> reading_;
  std::map<Ticket, std::map<StreamId, RangeSet>>
      open_;                          ///< The blocks that the scheduler has yet to hear of.
  std::vector<ScheduledTask> parts_;  ///< Those that no worker has done.
  std::vector<std::function<void()>> news_;
};

}  // namespace

TEST_CASE_METHOD(Bounded, "streams share the blocks that they are both due for, and no others") {
  jobs = {made_up_job(1, contract(1), {1, 150}), made_up_job(2, contract(2), {31, 170})};
  read();
  std::set<std::string> tasks;
  for (std::string task; (task = take(Lane::backfill)) != "none"; store(last)) tasks.insert(task);
  CHECK(tasks == std::set<std::string>{"1: 1-30", "1+2: 31-130", "1+2: 131-150", "2: 151-170"});
  CHECK(scheduler.is_backfill_idle());
  CHECK(take(Lane::head) == "none");
}

TEST_CASE_METHOD(Bounded, "a stream fetches alone where another has some of its logs stored") {
  const auto edited = made_up_job(2, contract(2), {1, 60});
  edited->reusable = {{{}, {{1, 20}}}};
  jobs = {made_up_job(1, contract(1), {1, 60}), edited};
  read();
  CHECK(take(Lane::backfill) == "1: 1-20");
  CHECK(take(Lane::backfill) == "2: 1-20");
  CHECK(take(Lane::backfill) == "1+2: 21-60");
}

TEST_CASE_METHOD(Bounded, "a refused write waits for a reading, and is given up after ten") {
  jobs = {made_up_job(1, contract(1), {1, 5})};
  read();
  for (size_t tries = 0; tries < Scheduler::most_setbacks; ++tries) {
    REQUIRE(take(Lane::backfill) == "1: 1-5");
    scheduler.note_refused(last.ticket, jobs[0]->key(), {last.blocks}, now);
    now += 2s;
    CHECK(scheduler.needs_reading());
    CHECK(take(Lane::backfill) == "none");
    read();
  }
  CHECK(scheduler.is_backfill_idle());
  REQUIRE(scheduler.take_given_up().size() == 1);
}

TEST_CASE_METHOD(Bounded, "blocks that are missing again after every write are given up") {
  jobs = {made_up_job(1, contract(1), {1, 5})};
  size_t writes = 0;
  for (read(); take(Lane::backfill) != "none" && writes < 100; now += 2s) {
    store(last);
    ++writes;
    stored.clear();
    read();
  }
  CHECK(writes == Scheduler::most_setbacks);
  CHECK(scheduler.is_backfill_idle());
}

TEST_CASE_METHOD(Bounded, "what is stored during a reading is not fetched again") {
  jobs = {made_up_job(1, contract(1), {1, 5})};
  read();
  take(Lane::backfill);
  scheduler.begin_reading();
  const std::vector<Scheduler::Reading> outdated = readings();
  store(last);
  scheduler.finish_reading(outdated, 0, now);
  CHECK(scheduler.is_backfill_idle());
}

TEST_CASE_METHOD(CaughtUp, "a new block is one task for all streams") {
  CHECK(take(Lane::backfill) == "none");
  CHECK(take(Lane::head) == "1+2: 500");
  CHECK(take(Lane::head) == "none");
}

TEST_CASE_METHOD(CaughtUp, "blocks that came while there was no room are one task") {
  for (BlockNumber head = 501; head <= 520; ++head) advance(head);
  CHECK(take(Lane::head) == "1+2: 500-520");
}

TEST_CASE_METHOD(CaughtUp,
                 "a long backlog goes to the backfill, and the head starts with the newest blocks") {
  advance(10'000);
  CHECK(take(Lane::head) == "1+2: 9937-10000");
  CHECK(take(Lane::backfill) == "1+2: 500-599");
}

TEST_CASE_METHOD(CaughtUp,
                 "a reorg cancels the tasks above it and no other, and their late news is ignored") {
  stored = {};
  read();
  now += 1s;
  REQUIRE(take(Lane::backfill) == "1+2: 1-100");
  REQUIRE(take(Lane::head) == "1+2: 500");
  const ScheduledTask orphaned = last;
  scheduler.roll_back(500);
  CHECK(scheduler.take_ended() == std::vector{orphaned.ticket});
  scheduler.note_stored(orphaned.ticket, jobs[0]->key(), {orphaned.blocks});
  advance(501);
  CHECK(take(Lane::head) == "1+2: 500-501");
}

TEST_CASE_METHOD(CaughtUp, "a reorg during a reading is newer than the reading") {
  take(Lane::head);
  store(last);
  scheduler.begin_reading();
  const std::vector<Scheduler::Reading> outdated = readings();
  scheduler.roll_back(499);
  scheduler.finish_reading(outdated, 0, now);
  advance(500);
  CHECK(take(Lane::head) == "1+2: 499-500");
}

TEST_CASE_METHOD(CaughtUp, "an edit cancels only the tasks of the streams that it changes") {
  jobs.push_back(made_up_job(3, Filter(), {1, 50}));
  read();
  REQUIRE(take(Lane::head) == "1+2: 500");
  REQUIRE(take(Lane::backfill) == "3: 1-50");
  jobs.back() = made_up_job(4, contract(4), {1, 50});
  read();
  CHECK(scheduler.take_ended() == std::vector{last.ticket});
  CHECK(take(Lane::backfill) == "4: 1-50");
}

TEST_CASE_METHOD(CaughtUp,
                 "a new block that dies holds up no later one, counts as a holdup, and is tried again") {
  const Instant came_at = now;
  take(Lane::head);
  for (const auto& job : jobs) scheduler.note_dead(last.ticket, job->key(), last.blocks, now);
  advance(501);
  CHECK(take(Lane::head) == "1+2: 501");
  store(last);
  now += 2s;
  const Scheduler::Holdup holdup = scheduler.holdup().value();
  CHECK(holdup.since == came_at);
  CHECK(holdup.blocks == BlockRange{500, 500});
  CHECK(take(Lane::head) == "1+2: 500");
}

TEST_CASE_METHOD(CaughtUp, "a factory's stream does not pass its parent") {
  scheduler.set_reach(jobs[1]->key(), 499, now);
  CHECK(take(Lane::head) == "1: 500");
  CHECK(take(Lane::head) == "none");
  scheduler.set_reach(jobs[1]->key(), 500, now);
  CHECK(take(Lane::head) == "2: 500");
}

TEST_CASE("whatever happens, no block is out twice or past the head, and in the end all are stored") {
  const unsigned seed = GENERATE(range(1U, 201U));
  CAPTURE(seed);
  World world(seed);
  for (int steps = 0; steps < 400; ++steps) world.step();
  world.require_completion();
}
