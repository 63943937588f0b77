#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/consumer/cursor.hpp"
#include "ethidx/derive/redecoder.hpp"
#include "ethidx/projection/tokens.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "run/projection_runner.hpp"

namespace ethidx::cli {
namespace {

using pg::Connection;
using projection::Definition;

/// The section of the config file that describes it, if there is one.
const Settings* section_of(const Invocation& invocation, const std::string& name) {
  for (const Invocation& part : invocation.chains) {
    for (const Settings& section : part.projections) {
      if (section.find("section").value().text == name) return &section;
    }
  }
  return nullptr;
}

/// Reads the projection's SQL again, if its folder, section or mapping is available.
void bring_up_to_date(Definition& definition, const Invocation& invocation, pg::Session& session) {
  const Settings* const section = section_of(invocation, definition.name);
  const bool is_folder = definition.source.starts_with('/');
  std::error_code ignored;
  const bool is_mapped_anew = definition.source == "marketplace" && invocation.settings.has("mapping");
  if (section != nullptr || is_mapped_anew ||
      (is_folder && std::filesystem::is_directory(definition.source, ignored))) {
    const Value use = section != nullptr ? section->find("use").value() : Value{definition.source, "rebuild"};
    definition.source = projection_source(use);
    definition.files = projection_files(
        use, section != nullptr ? *section : invocation.settings, !family_of(definition.chain_id).has_logs,
        session.run([&](Connection& db) { return derive::stored_abis(db, definition.chain_id); }));
  } else if (is_folder) {
    log::warning("{} is not here, so the SQL that was stored from it is used", definition.source);
  }
  for (auto& entry : definition.first_blocks)
    entry.second =
        session.run([&](Connection& db) { return consumer::first_block(db, entry.first, entry.second); });
}

/// A rebuild would wait for them, and the state that readers see would stand still meanwhile.
void require_nothing_removed(Connection& db, const Definition& definition) {
  for (const auto& [stream_id, first] : definition.first_blocks) {
    const RangeSet removed =
        store::removed_blocks(db, stream_id, TaskCode::events).within({{first, max_block}});
    const RangeSet lacked =
        store::uncovered_blocks(db, stream_id, TaskCode::events, removed, Verification::checked);
    if (lacked.empty()) continue;
    throw Error(
        "the projection {} is left as it is, since {}s {} were removed; index them again with --from {} --to "
        "{} and no --keep",
        definition.name, unit_of(definition.chain_id), to_string(lacked, 3), lacked.span().from,
        lacked.span().to);
  }
}

}  // namespace

Definition named_projection(pg::Session& session, const std::string& word) {
  std::error_code ignored;
  const std::string folder = std::filesystem::canonical(word, ignored).string();
  return session.run([&](Connection& db) {
    if (const auto named = projection::stored_definition(db, word)) return *named;
    const std::vector<std::string> names = projection::stored_names(db, std::nullopt);
    std::vector<Definition> of_folder;
    for (const std::string& name : names) {
      const auto stored = projection::stored_definition(db, name);
      if (stored && stored->source == folder) of_folder.push_back(*stored);
    }
    if (of_folder.size() == 1) return of_folder.front();
    throw UsageError(
        "no projection is named '{}'; {}", printable(word),
        names.empty() ? "a run with --projection makes one" : "give one of " + join(names, ", "));
  });
}

int rebuild_command(const Invocation& invocation, const std::stop_token& stop) {
  if (invocation.line.words.size() < 2)
    throw UsageError("say which projection, as in `ethidx rebuild erc20`");
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  Definition definition = named_projection(storage.session(), invocation.line.words[1]);
  bring_up_to_date(definition, invocation, storage.session());
  storage.session().run([&](Connection& db) { require_nothing_removed(db, definition); });
  projection::begin_rebuild(storage.session(), definition);
  const std::atomic<bool> last_round = true;
  const projection::Outcome outcome =
      projection::keep_up(storage.database(), definition.name, nullptr, last_round, stop);
  if (projection::token_standard(definition.source) != nullptr) {
    for (const std::string& other :
         projection::update_token_projections(storage.session(), definition.chain_id))
      projection::keep_up(storage.database(), other, nullptr, last_round, stop);
  }
  // Blocks that a run has yet to store are no fault of a rebuild.
  return report_projection(definition.name, outcome, outcome.blocked ? max_block : -1);
}

}  // namespace ethidx::cli
