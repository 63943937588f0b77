#include "ethidx/abi/catalog.hpp"

#include <shared_mutex>
#include <unordered_map>

#include "choice.hpp"
#include "ethidx/abi/decode.hpp"
#include "ethidx/base/log.hpp"

namespace ethidx::abi {

DeclarationRecord record_of(const Declaration& declaration, std::string origin, std::string source) {
  return {std::move(origin), std::move(source),     to_string(declaration), signature_of(declaration),
          declaration.name,  topic_of(declaration), declaration.anonymous,  parameters_json(declaration)};
}

struct Catalog::State {
  explicit State(SignatureStore& ids) : store(ids) {}

  [[nodiscard]] const Topic* topic_of(const LogBody& log) const {
    const auto found = log.topic_count == 0 ? topics.end() : topics.find(log.topic_slots[0]);
    return found == topics.end() ? nullptr : &found->second;
  }

  [[nodiscard]] const Declaration* signature_for(const LogBody& log) const {
    const Topic* const topic = topic_of(log);
    return topic == nullptr ? nullptr : topic->signature_for(log);
  }

  void give_ids(std::vector<const Candidate*> candidates) const {
    std::erase_if(candidates, [](const Candidate* one) { return one == nullptr || one->id != 0; });
    if (candidates.empty()) return;
    std::vector<DeclarationRecord> records;
    records.reserve(candidates.size());
    for (const Candidate* one : candidates)
      records.push_back(record_of(one->declaration, one->origin, one->source));
    for (size_t at = 0; const int32_t id : store.declaration_ids(records)) candidates[at++]->id = id;
  }

  SignatureStore& store;
  std::shared_mutex mutex;
  std::unordered_map<Hash32, Topic, BytesHash> topics;
  Topic anonymous;  ///< The events that have no topic.
  std::atomic<int64_t> abi_revision = -1;
};

Catalog::Catalog(SignatureStore& store) : state_(std::make_unique<State>(store)) {}
Catalog::~Catalog() = default;

void Catalog::add_library(const std::string& protocol, const Declaration& declaration,
                          std::span<const Lookalike> lookalikes) {
  const std::unique_lock lock(state_->mutex);
  Topic& topic = state_->topics[topic_of(declaration)];
  topic.from_library.emplace_back(declaration, "library", protocol);
  topic.lookalikes.insert(topic.lookalikes.end(), lookalikes.begin(), lookalikes.end());
  topic.signature = declaration;
}

void Catalog::add_signature(const StoredSignature& stored) {
  if (!stored.signature) return;
  try {
    Declaration signature = parse_signature(*stored.signature);
    if (topic_of(signature) != stored.topic) throw SyntaxError("it does not hash to its topic");
    Candidates imported;
    for (const std::string& text : stored.declarations)
      imported.emplace_back(parse_declaration(text), "import", "");

    const std::unique_lock lock(state_->mutex);
    Topic& topic = state_->topics[stored.topic];
    topic.signature = std::move(signature);
    if (imported.size() > topic.imported.size()) topic.imported = std::move(imported);
  } catch (const SyntaxError& error) {
    log::warning("ignoring a row of the table signatures: {}", error.what());
  }
}

void Catalog::set_abis(const std::vector<Abi>& abis, int64_t revision,
                       const std::vector<VerifiedAbi>& verified) {
  const std::unique_lock lock(state_->mutex);
  for (auto& [hash, topic] : state_->topics) {
    topic.from_abis.clear();
    topic.verified.clear();
  }
  state_->anonymous.from_abis.clear();
  state_->anonymous.verified.clear();
  const auto topic_for = [&](const Declaration& event) -> Topic& {
    return event.anonymous ? state_->anonymous : state_->topics[topic_of(event)];
  };
  for (const Abi& abi : abis) {
    const auto scope = std::make_shared<const Scope>(Scope{abi.addresses, abi.blocks});
    const auto add = [&](const Declaration& event, bool is_former) {
      if (event.anonymous && abi.addresses.empty()) return;
      topic_for(event).from_abis.emplace_back(event, "abi", abi.name, scope, is_former);
    };
    for (const Declaration& event : abi.events) add(event, false);
    for (const Declaration& event : abi.former_events) add(event, true);
  }
  for (const VerifiedAbi& abi : verified) {
    for (const Declaration& event : abi.events) {
      Candidate& candidate = topic_for(event).verified[abi.address].emplace_back(event, "explorer", abi.name);
      candidate.span = abi.span;
      candidate.known_from = abi.known_from;
    }
  }
  state_->abi_revision = revision;
}

int64_t Catalog::abi_revision() const {
  return state_->abi_revision;
}

bool Catalog::names(const LogBody& log) const {
  const std::shared_lock lock(state_->mutex);
  return state_->signature_for(log) != nullptr;
}

bool Catalog::declares(const LogBody& log) const {
  const std::shared_lock lock(state_->mutex);
  const Topic* const topic = state_->topic_of(log);
  Params params;
  const auto fits = [&](const Candidate& one) {
    return one.applies_to(log) && abi::decode(one.declaration, log, Fit::tolerant, params);
  };
  return topic != nullptr && (std::ranges::any_of(topic->from_abis, fits) ||
                              std::ranges::any_of(topic->verified_for(log), fits) ||
                              std::ranges::any_of(topic->from_library, fits));
}

void Catalog::store_declarations_of(std::span<const Log> logs) const {
  // In the order of their topics, so that two processes do not wait for each other.
  std::map<std::pair<Hash32, uint8_t>, const Log*> kinds;
  for (const Log& log : logs) kinds.try_emplace({log.body.topic_slots[0], log.body.topic_count}, &log);
  const std::shared_lock lock(state_->mutex);
  std::vector<const Candidate*> chosen;
  chosen.reserve(kinds.size());
  Params params;
  for (const auto& [kind, log] : kinds) {
    chosen.push_back(
        choose(state_->topic_of(log->body), state_->anonymous, log->body, log->place(), params).candidate);
  }
  state_->give_ids(std::move(chosen));
}

void Catalog::decode(const LogBody& log, LogPlace place, DecodedLog& out) const {
  const std::shared_lock lock(state_->mutex);
  const Choice choice = choose(state_->topic_of(log), state_->anonymous, log, place, out.params);
  out.decoding = choice.decoding;
  if (choice.candidate == nullptr) {
    const Declaration* const signature = state_->signature_for(log);
    out.event_name = signature == nullptr ? "" : signature->name;
    out.declaration_id = 0;
    out.params.clear();
    return;
  }
  const Candidate& chosen = *choice.candidate;
  if (chosen.id == 0) state_->give_ids({&chosen});
  out.event_name = chosen.declaration.name;
  out.declaration_id = chosen.id;
}

}  // namespace ethidx::abi
