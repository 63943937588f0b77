#include "ethidx/config/chain_plan.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/aptos_request.hpp"
#include "ethidx/config/chain_choice.hpp"

namespace ethidx::config {
namespace {

sync::FollowOptions read_following(const Settings& settings) {
  sync::FollowOptions options{.is_local = settings.is_on("dev")};
  if (const auto seconds = settings.number("stall-after"))
    options.stall_after = std::chrono::seconds(*seconds);
  const Value head = settings.get("head");
  const std::string text = to_lower(trim(head.text));
  if (text == "safe") options.tag = BlockTag::safe;
  if (text == "finalized") options.tag = BlockTag::finalized;
  if (options.tag != BlockTag::latest || text == "latest") return options;
  const auto lag =
      text.starts_with("latest-") ? parse_integer(text.substr(text.find('-') + 1)) : std::nullopt;
  if (!lag || *lag < 0 || *lag >= max_block)
    throw head.wrong("'{}' is not a head to follow; give latest, safe, finalized or latest-N",
                     printable(head.text, 60));
  options.lag = *lag;
  return options;
}

StreamPlan read_stream(const Settings& settings, StreamRequest request) {
  const Settings range = request.handle ? versions_for_handle(settings) : settings;
  StreamPlan plan{
      std::move(request), {range, RangeRequest::End::optional}, std::nullopt, settings.has("section")};
  const auto from = settings.find("factory.from");
  plan.only_new_children = from && trim(from->text) == "stream";
  if (!from || plan.only_new_children) return plan;
  const BlockExpression::Kind kind = parse_block_expression(*from).kind;
  if (kind == BlockExpression::Kind::deployment) return plan;
  if (kind != BlockExpression::Kind::number && kind != BlockExpression::Kind::date)
    throw from->wrong(
        "give a block number, a date, \"deployment\" or \"stream\", so that the factory has the same "
        "children at every "
        "start");
  plan.factory_range.emplace(Settings({Layer{{"from", {*from}}}}), RangeRequest::End::optional);
  return plan;
}

}  // namespace

bool ChainPlan::follows() const {
  return std::ranges::any_of(streams, &RangeRequest::follows, &StreamPlan::range);
}

bool ChainPlan::runs_like(const ChainPlan& other) const {
  return follows() == other.follows() && following == other.following && contracts == other.contracts &&
         fetching.workers == other.fetching.workers && fetching.writers == other.fetching.writers &&
         fetching.named.lists.empty() == other.fetching.named.lists.empty();
}

ChainPlans read_plans(const Invocation& invocation) {
  std::vector<StreamRequest> requests = read_stream_requests(invocation.streams);
  auto request = requests.begin();
  ChainPlans plans;
  std::set<std::string> projection_names;
  for (const Invocation& part : invocation.chains) {
    std::vector<ProjectionRequest> projections =
        read_projection_requests(part, {request, request + std::ssize(part.streams)});
    for (const ProjectionRequest& one : projections) {
      if (one.if_taken == projection::IfTaken::redefine && !projection_names.insert(one.name).second)
        throw UsageError("two projections are named {}; give each a section, [projections.NAME]", one.name);
    }
    std::vector<StreamPlan> streams;
    streams.reserve(part.streams.size());
    for (const Settings& stream : part.streams) streams.push_back(read_stream(stream, std::move(*request++)));
    ChainPlan plan{part,
                   chosen_chain(part.settings),
                   FetchSettings(part.settings),
                   read_following(part.settings),
                   std::move(streams),
                   std::move(projections),
                   part.settings.is_on("dev"),
                   contract_options(part.settings),
                   read_outputs(part)};
    if (plan.follows()) plan.fetching.patience.reset();
    const Chain chain = plan.chain.value_or(Chain{});
    if (!plans.emplace(chain.id, std::make_shared<ChainPlan>(std::move(plan))).second)
      throw part.settings.find("chain").value().wrong("{} goes by two names in the file; use one",
                                                      chain.name);
  }
  return plans;
}

}  // namespace ethidx::config
