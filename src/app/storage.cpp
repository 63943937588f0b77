#include "storage.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/pg/migrations.hpp"
#include "ethidx/pg/startup.hpp"
#include "ethidx/store/catalog/chains.hpp"

namespace ethidx::app {
namespace {

// With "_decoded" after it, the name must still fit PostgreSQL's 63 bytes.
constexpr size_t longest_schema_name = 55;

std::string schema_in(const Settings& settings) {
  const auto schema = settings.find("schema");
  if (!schema) return "public";
  if (schema->text.empty() || schema->text != printable(schema->text, longest_schema_name) ||
      schema->text.starts_with("pg_")) {
    throw schema->wrong("a schema's name must be one line of at most {} bytes that does not start with pg_",
                        longest_schema_name);
  }
  return schema->text;
}

std::unique_ptr<pg::PrivateCluster> cluster_for(const Settings& settings, Storage::IfAbsent if_absent) {
  schema_in(settings);
  if (settings.has("db")) return nullptr;
  return std::make_unique<pg::PrivateCluster>(data_dir(settings), if_absent);
}

pg::Database database_for(const Settings& settings, const pg::PrivateCluster* cluster) {
  if (cluster == nullptr) return {settings.find("db").value().text, schema_in(settings)};
  return {cluster->url(), schema_in(settings), [cluster] { cluster->start_if_stopped(); }};
}

}  // namespace

std::filesystem::path data_dir(const Settings& settings) {
  const auto folder = settings.find("data-dir");
  return folder ? folder->path() : pg::default_data_dir();
}

Duration startup_wait(const Settings& settings) {
  return std::chrono::seconds(settings.number("startup-wait", 0, 365 * 86400).value_or(0));
}

Storage::Storage(const Settings& settings, IfAbsent if_absent, const std::stop_token& stop)
    : cluster_(cluster_for(settings, if_absent)), session_(database_for(settings, cluster_.get()), stop) {
  pg::open_once_started(session_, startup_wait(settings), stop);
}

std::vector<std::string> Storage::migrate() {
  return pg::migrate(session_, pg::read_migrations(migration_files()));
}

bool Storage::is_migrated() {
  return pg::first_pending(session_, pg::read_migrations(migration_files())) == nullptr;
}

void Storage::require_migrated() {
  if (is_migrated()) return;
  throw Error(
      "schema \"{}\" has no ethidx tables of this version; index a range or run `ethidx migrate`, or check "
      "--db and --schema",
      database().schema);
}

std::vector<Chain> Storage::chains(const Settings& settings) {
  std::vector<Chain> stored = session_.run(store::stored_chains);
  if (const auto chosen = chosen_chain(settings, stored)) {
    std::erase_if(stored, [&](const Chain& chain) { return chain.id != chosen->id; });
  }
  return stored;
}

std::optional<Chain> chosen_chain(const Settings& settings, const std::vector<Chain>& stored) {
  const auto value = settings.find("chain");
  if (!value) return std::nullopt;
  const std::string_view text = trim(value->text);
  std::optional<Chain> known = chain_named(text);
  // Users give their own networks names such as "anvil", whatever id those have.
  const bool is_reserved = known && (known->standard_from != max_block || is_aptos(known->id));
  if (const auto id = settings.number("id", 1, INT64_MAX)) {
    if (is_reserved && known->id != *id)
      throw value->wrong("{} is chain {}, not {}", known->name, known->id, *id);
    Chain chain = chain_with_id(*id);
    if (!known || known->id != *id) chain.name = printable(text);
    return chain;
  }
  if (is_reserved) return known;
  if (const auto found = std::ranges::find(stored, text, &Chain::name); found != stored.end()) return *found;
  if (known) return known;
  const auto id = text.starts_with("0x") ? parse_quantity(text)
                                         : parse_integer(text.substr(text.starts_with("chain-") ? 6 : 0));
  if (id && *id > 0) return chain_with_id(*id);

  std::vector<std::string> names;
  std::ranges::transform(known_chains(), std::back_inserter(names), &Chain::name);
  const auto nearest = nearest_word(text, names);
  throw value->wrong("ethidx knows no chain '{}'; {}", printable(text),
                     nearest ? fmt::format("did you mean {}?", *nearest)
                             : "give its numeric id, or one of " + join(names, ", "));
}

}  // namespace ethidx::app
