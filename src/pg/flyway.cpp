#include "ethidx/pg/flyway.hpp"

#include <zlib.h>

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>

#include "ethidx/base/bytes.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::pg {
namespace {

std::string_view without_bom(std::string_view content) {
  return content.substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string with_underscores_as(std::string_view text, char replacement) {
  std::string replaced(text);
  std::ranges::replace(replaced, '_', replacement);
  return replaced;
}

Migration read_migration(const EmbeddedFile& file) {
  const size_t separator = file.name.find("__");
  if (!file.name.starts_with('V') || !file.name.ends_with(".sql") || separator == std::string_view::npos) {
    throw Error("the migration {} is not named V<version>__<description>.sql", file.name);
  }
  const std::string_view description = file.name.substr(separator + 2, file.name.size() - separator - 6);
  return {.script = std::string(file.name),
          .version = with_underscores_as(file.name.substr(1, separator - 1), '.'),
          .description = with_underscores_as(description, ' '),
          .checksum = flyway_checksum(file.content),
          .sql = std::string(without_bom(file.content))};
}

}  // namespace

Version parse_version(std::string_view text) {
  Version version;
  for (const std::string_view part : split(text, '.')) {
    const auto number = parse_integer(part);
    if (!number) throw Error("'{}' is not a migration's version", printable(text));
    version.push_back(*number);
  }
  while (!version.empty() && version.back() == 0) version.pop_back();
  return version;
}

int32_t flyway_checksum(std::string_view content) {
  std::string text(without_bom(content));
  std::erase_if(text, [](char letter) { return letter == '\r' || letter == '\n'; });
  return static_cast<int32_t>(crc32_z(0, as_bytes(text).data(), text.size()));
}

int64_t flyway_lock_key(std::string_view schema) {
  constexpr int64_t flyway_in_ascii = 0x466C79776179;
  const std::string table = quote_identifier(schema) + ".\"flyway_schema_history\"";
  uint32_t java_hash = 0;
  for (const char16_t unit :
       boost::nowide::utf::convert_string<char16_t>(table.data(), table.data() + table.size())) {
    java_hash = 31 * java_hash + unit;
  }
  return flyway_in_ascii + static_cast<int32_t>(java_hash);
}

std::vector<Migration> read_migrations(const std::vector<EmbeddedFile>& files) {
  std::vector<Migration> migrations;
  std::ranges::transform(files, std::back_inserter(migrations), read_migration);
  std::ranges::sort(migrations, {},
                    [](const Migration& migration) { return parse_version(migration.version); });
  return migrations;
}

}  // namespace ethidx::pg
