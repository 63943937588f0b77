#include "ethidx/abi/catalog.hpp"

#include <atomic>
#include <list>
#include <map>
#include <shared_mutex>
#include <unordered_map>

#include "ethidx/abi/decode.hpp"
#include "ethidx/abi/infer.hpp"
#include "ethidx/base/guarded.hpp"
#include "ethidx/base/log.hpp"

namespace ethidx::abi {
namespace {

using Scope = std::shared_ptr<const std::set<Address>>;

struct Candidate {
  Candidate(Declaration event, std::string kind, std::string name, Scope contracts = nullptr)
      : declaration(std::move(event)),
        origin(std::move(kind)),
        source(std::move(name)),
        scope(std::move(contracts)) {}

  [[nodiscard]] bool applies_to(const LogBody& log) const { return !scope || scope->contains(log.address); }

  Declaration declaration;
  std::string origin;
  std::string source;
  Scope scope;
  mutable std::atomic<int32_t> id = 0;
};

using Candidates = std::list<Candidate>;

/// What may decode the logs of one topic.
struct Topic {
  Candidates from_abis;
  Candidates from_library;
  Candidates imported;
  std::optional<Declaration> signature;
  mutable Guarded<std::map<Layout, Candidate>> layouts;

  [[nodiscard]] const Declaration* signature_for(const LogBody& log) const {
    if (signature) return &*signature;
    const auto own =
        std::ranges::find_if(from_abis, [&](const Candidate& one) { return one.applies_to(log); });
    return own == from_abis.end() ? nullptr : &own->declaration;
  }
};

struct Choice {
  const Candidate* candidate = nullptr;
  Decoding decoding = Decoding::none;
};

Choice first_fit(const Candidates& candidates, Decoding decoding, const LogBody& log, Fit fit,
                 Params& params) {
  for (const Candidate& candidate : candidates) {
    if (candidate.applies_to(log) && decode(candidate.declaration, log, fit, params))
      return {&candidate, decoding};
  }
  return {};
}

/// For candidates with no order of trust: where two read the log differently, the first is only a guess.
Choice sole_fit(const Candidates& candidates, Decoding decoding, const LogBody& log, Params& params) {
  const Choice first = first_fit(candidates, decoding, log, Fit::canonical, params);
  if (first.candidate == nullptr) return first;
  Params other;
  for (const Candidate& rival : candidates) {
    if (&rival != first.candidate && rival.applies_to(log) &&
        decode(rival.declaration, log, Fit::canonical, other) &&
        (other != params || rival.declaration.name != first.candidate->declaration.name)) {
      return {first.candidate, Decoding::guessed};
    }
  }
  return first;
}

Choice declared_fit(const Topic& topic, const LogBody& log, Params& params) {
  for (const Fit fit : {Fit::canonical, Fit::tolerant}) {
    Choice choice = first_fit(topic.from_abis, Decoding::abi, log, fit, params);
    if (choice.candidate == nullptr)
      choice = first_fit(topic.from_library, Decoding::known, log, fit, params);
    if (choice.candidate != nullptr) return choice;
  }
  // Imported declarations that disagree are left to the ranking of layouts.
  const Choice imported = sole_fit(topic.imported, Decoding::known, log, params);
  return imported.decoding == Decoding::known ? imported : Choice{};
}

Choice inferred_fit(const Topic& topic, const Declaration& signature, const LogBody& log, Params& params) {
  const std::optional<Inference> inference = infer_layout(signature, log);
  if (!inference) return {};
  const Candidate* candidate = nullptr;
  {
    const auto layouts = topic.layouts.lock();
    auto found = layouts->find(inference->layout);
    if (found == layouts->end()) {
      found =
          layouts->try_emplace(inference->layout, with_layout(signature, inference->layout), "signature", "")
              .first;
    }
    candidate = &found->second;
  }
  if (!decode(candidate->declaration, log, Fit::canonical, params)) return {};
  return {candidate, inference->only_fit ? Decoding::inferred : Decoding::guessed};
}

}  // namespace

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

  /// Also leaves the parameters in `params`.
  [[nodiscard]] Choice choose(const LogBody& log, Params& params) const {
    const Topic* const topic = topic_of(log);
    const Declaration* const signature = topic == nullptr ? nullptr : topic->signature_for(log);
    Choice choice = signature == nullptr ? Choice{} : declared_fit(*topic, log, params);
    if (choice.candidate == nullptr) choice = sole_fit(anonymous, Decoding::abi, log, params);
    if (choice.candidate == nullptr && signature != nullptr)
      choice = inferred_fit(*topic, *signature, log, params);
    return choice;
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
  Candidates anonymous;
  std::atomic<int64_t> abi_revision = -1;
};

Catalog::Catalog(SignatureStore& store) : state_(std::make_unique<State>(store)) {}
Catalog::~Catalog() = default;

void Catalog::add_library(const std::string& protocol, const Declaration& declaration) {
  const std::unique_lock lock(state_->mutex);
  Topic& topic = state_->topics[topic_of(declaration)];
  topic.from_library.emplace_back(declaration, "library", protocol);
  topic.signature = declaration;
}

void Catalog::add_signature(const StoredSignature& stored) {
  if (!stored.signature) return;
  try {
    Declaration signature = parse_declaration(*stored.signature);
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

void Catalog::set_abis(const std::vector<Abi>& abis, int64_t revision) {
  const std::unique_lock lock(state_->mutex);
  for (auto& [hash, topic] : state_->topics) topic.from_abis.clear();
  state_->anonymous.clear();
  for (const Abi& abi : abis) {
    const Scope scope = abi.addresses.empty() ? nullptr : std::make_shared<std::set<Address>>(abi.addresses);
    for (const Declaration& event : abi.events) {
      if (event.anonymous && !scope) continue;
      Candidates& list = event.anonymous ? state_->anonymous : state_->topics[topic_of(event)].from_abis;
      list.emplace_back(event, "abi", abi.name, scope);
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

void Catalog::store_declarations_of(std::span<const Log> logs) const {
  // In the order of their topics, so that two processes do not wait for each other.
  std::map<std::pair<Hash32, uint8_t>, const LogBody*> kinds;
  for (const Log& log : logs) kinds.try_emplace({log.body.topic_slots[0], log.body.topic_count}, &log.body);
  const std::shared_lock lock(state_->mutex);
  std::vector<const Candidate*> chosen;
  chosen.reserve(kinds.size());
  Params params;
  for (const auto& [kind, log] : kinds) chosen.push_back(state_->choose(*log, params).candidate);
  state_->give_ids(std::move(chosen));
}

void Catalog::decode(const LogBody& log, DecodedLog& out) const {
  const std::shared_lock lock(state_->mutex);
  const Choice choice = state_->choose(log, out.params);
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
