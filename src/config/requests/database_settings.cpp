#include "ethidx/config/database_settings.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/pg/private_cluster.hpp"

namespace ethidx::config {
namespace {

// With "_decoded" after it, the name must still fit PostgreSQL's 63 bytes.
constexpr size_t longest_schema_name = 55;

}  // namespace

std::string schema_in(const Settings& settings) {
  const Value schema = settings.get("schema");
  if (schema.text.empty() || schema.text != printable(schema.text, longest_schema_name) ||
      schema.text.starts_with("pg_")) {
    throw schema.wrong("a schema's name must be one line of at most {} bytes that does not start with pg_",
                       longest_schema_name);
  }
  return schema.text;
}

std::filesystem::path data_dir(const Settings& settings) {
  const auto folder = settings.find("data-dir");
  return folder ? folder->path() : pg::default_data_dir();
}

Duration startup_wait(const Settings& settings) {
  return std::chrono::seconds(settings.number("startup-wait").value());
}

}  // namespace ethidx::config
