#include "ethidx/pool/choice.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::pool;
using enum Verification;

namespace {

struct Endpoints {
  Endpoints() { list.reserve(8); }

  Endpoint& add(Duration latency, const Examination& examination = {}) {
    const auto id = static_cast<RpcId>(list.size() + 1);
    Endpoint& endpoint =
        list.emplace_back(Endpoint{id, std::to_string(id), {}, std::make_shared<Guarded<Traffic>>()});
    endpoint.traffic->lock()->note_latency(latency);
    endpoint.health.probe_passed({1, 1000}, examination, now);
    return endpoint;
  }

  [[nodiscard]] Offer offer() const { return std::get<Offer>(choose(list, need, now)); }
  [[nodiscard]] bool waits() const { return std::holds_alternative<Wait>(choose(list, need, now)); }

  Instant now = Instant() + 1000h;
  std::vector<Endpoint> list;
  Need need{{100, 900}, {checked, receipts}};
};

}  // namespace

TEST_CASE_METHOD(Endpoints, "the fastest free endpoint is chosen, and one is shared only when none is free") {
  Endpoint& slow = add(900ms);
  Endpoint& fast = add(50ms);
  CHECK(offer().id == fast.id);
  fast.leases = 1;
  CHECK(offer().id == slow.id);
  slow.leases = 1;
  CHECK(offer().id == fast.id);
  slow.leases = fast.leases = least_sharers;
  CHECK(waits());
}

TEST_CASE_METHOD(Endpoints, "a task waits for the endpoint that can prove it") {
  add(10ms, {{.receipts = false}});
  Endpoint& prover = add(500ms);
  CHECK(offer().level == receipts);
  prover.leases = default_slots;
  CHECK(waits());
}

TEST_CASE_METHOD(Endpoints, "a level is lowered only where every endpoint has failed to reach it") {
  const Refusal failed{RefusalKind::unverifiable};
  add(10ms).health.rule_out_level(failed, receipts, 100);
  Endpoint& other = add(500ms);
  CHECK(offer().id == other.id);
  other.health.rule_out_level(failed, receipts, 100);
  CHECK(offer().level == bloom);
  CHECK(offer().blocks == BlockRange{100, 100});
}

TEST_CASE_METHOD(Endpoints, "blocks that all have pruned are hopeless, up to the oldest that one holds") {
  add(10ms, {.earliest = 700});
  add(10ms, {.earliest = 400});
  CHECK(std::get<Hopeless>(choose(list, need, now)).blocks == BlockRange{100, 399});
  need.blocks.from = 400;
  CHECK(offer().id == 2);
}

TEST_CASE_METHOD(Endpoints, "an archive that has just gone down is waited for, but not for long") {
  add(10ms, {.earliest = 700});
  add(10ms).health.take_down({RefusalKind::unreachable}, now);
  CHECK(waits());
  now += 1min;
  CHECK(std::holds_alternative<Hopeless>(choose(list, need, now)));
}

TEST_CASE_METHOD(Endpoints, "an endpoint is offered no block above its head") {
  add(10ms).health.position = Position{1, 500};
  CHECK(offer().blocks == BlockRange{100, 500});
  need.blocks.from = 501;
  CHECK(waits());
}

TEST_CASE_METHOD(Endpoints, "a silent request is overtaken only by an idle endpoint that has not failed it") {
  add(100ms).leases = 1;
  Endpoint& other = add(100ms);
  const Offer held{1, receipts, need.blocks};
  CHECK_FALSE(is_overtaken(list, held, need, 200ms, now));
  CHECK(is_overtaken(list, held, need, 2s, now));
  other.leases = 1;
  CHECK_FALSE(is_overtaken(list, held, need, 2s, now));
  other.leases = 0;
  need.avoid = {other.id};
  CHECK_FALSE(is_overtaken(list, held, need, 2s, now));
}

TEST_CASE_METHOD(Endpoints, "a follower's backfill leaves an endpoint's last slot to the head") {
  add(10ms).leases = least_sharers - 1;
  CHECK_FALSE(waits());
  need.leaves_a_slot = true;
  CHECK(waits());
}

TEST_CASE_METHOD(Endpoints, "a failed proof waits for an endpoint that has yet to get the block") {
  now = Clock::now();
  Endpoint& quick = add(10ms);
  add(90ms).health.position->head = 99;
  quick.health.rule_out_level({RefusalKind::unverifiable}, receipts, 100);
  CHECK(waits());
  now += 1min;
  CHECK(offer().level == bloom);
}

TEST_CASE_METHOD(Endpoints,
                 "a block that fails a proof which the chain passes is served at no weaker level") {
  Endpoint& only = add(10ms);
  only.health.bar_block({.kind = RefusalKind::unverifiable, .block = 100, .level = receipts});
  CHECK(std::get<Hopeless>(choose(list, need, now)).blocks == BlockRange{100, 100});
  only.health.lift_bars({100, 100});
  CHECK(offer().level == receipts);
}

TEST_CASE_METHOD(Endpoints,
                 "a liar serves its old blocks again, and any cross-checked ones, only by receipts") {
  Endpoint& liar = add(10ms);
  need.levels = {checked, checked};
  liar.health.must_prove = true;
  CHECK(offer().level == checked);
  need.levels.cross_checked = true;
  CHECK(offer().level == receipts);
  liar.health.must_prove = false;
  need.liars = {liar.id};
  CHECK(offer().level == receipts);
  const RpcId other = add(900ms).id;
  CHECK(offer().id == other);
}

TEST_CASE_METHOD(Endpoints, "a second opinion is not taken from an endpoint that is narrow, pruned or down") {
  need = {.blocks = {100, 900}, .excluded = {add(10ms).id}, .least_range = 11, .is_optional = true};
  add(10ms).traffic = std::make_shared<Guarded<Traffic>>(Traffic(Limits{.range = 10}));
  add(10ms, {.earliest = 500});
  add(10ms).health.take_down({RefusalKind::unreachable}, now);
  CHECK(std::get<Hopeless>(choose(list, need, now)).blocks == BlockRange{100, 499});
  need.least_range = 10;
  CHECK(offer().id == 2);
}

TEST_CASE_METHOD(Endpoints, "an endpoint takes as many workers as its window, within its slots") {
  Endpoint& endpoint = add(10ms);
  endpoint.leases = 8;
  CHECK(waits());
  endpoint.traffic->lock()->window.answered({.latency = 10ms}, 7, true);
  CHECK_FALSE(waits());
  endpoint.config.slots = 8;
  CHECK(waits());
}

TEST_CASE_METHOD(Endpoints, "the last of a day's calls go to one worker at a time") {
  Endpoint& endpoint = add(10ms);
  endpoint.traffic->lock()->daily.configure(100);
  CHECK_FALSE(waits());
  endpoint.leases = 1;
  CHECK(waits());
}

TEST_CASE_METHOD(Endpoints, "traces come only from an endpoint that has them, at no level but checked") {
  Endpoint& plain = add(10ms);
  Endpoint& pruned = add(900ms);
  plain.health.note_lack({.message = "no tracer", .lacked = Service::traces}, Clock::now());
  pruned.health.note_lack({.message = "no state", .block = 299, .lacked = Service::traces}, Clock::now());
  CHECK(offer().id == plain.id);
  need.services = {Service::traces};
  const Hopeless early = std::get<Hopeless>(choose(list, need, now));
  CHECK(early.blocks == BlockRange{100, 299});
  CHECK_THAT(early.reasons, Catch::Contains("no tracer") && Catch::Contains("no state"));
  need.blocks.from = 300;
  CHECK(offer().id == pruned.id);
  CHECK(offer().level == checked);
}

TEST_CASE_METHOD(Endpoints, "an endpoint that cannot search by account is taken only if none can") {
  Endpoint& plain = add(10ms);
  Endpoint& searching = add(900ms);
  need.preferred_service = Service::trace_filter;
  plain.health.note_lack({.lacked = Service::trace_filter}, Clock::now());
  CHECK(offer().id == searching.id);
  CHECK_FALSE(offer().lacks_preferred_service);
  searching.leases = least_sharers;
  CHECK(waits());
  searching.health.note_lack({.lacked = Service::trace_filter}, Clock::now());
  CHECK(offer().id == plain.id);
  CHECK(offer().lacks_preferred_service);
}
