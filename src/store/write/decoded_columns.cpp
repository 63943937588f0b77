#include "ethidx/store/write/decoded_columns.hpp"

#include <fmt/core.h>

#include "ethidx/base/text.hpp"

namespace ethidx::store {

void add_decoded(pg::CopyBuffer& row, const DecodedLog& log) {
  log.event_name.empty() ? row.nulls() : row.text(log.event_name);
  log.decoding == Decoding::none ? row.nulls() : row.integer(log.declaration_id);
  row.text(to_string(log.decoding));

  const size_t in_columns = std::min(log.params.size(), param_columns);
  for (size_t index = 0; index < in_columns; ++index) row.text(log.params[index]);
  row.nulls(param_columns - in_columns);
  if (log.params.size() == in_columns) return row.nulls();

  std::string jsonb = "\x01";  // the format's version
  for (size_t index = in_columns; index < log.params.size(); ++index) {
    jsonb += index == in_columns ? '[' : ',';
    append_json_string(jsonb, log.params[index]);
  }
  row.text(jsonb + ']');
}

std::string decoded_columns(std::string_view prefix) {
  std::string columns = fmt::format("{0}event_name, {0}declaration_id, {0}decoding, ", prefix);
  for (size_t number = 1; number <= param_columns; ++number)
    columns += fmt::format("{}param_{}, ", prefix, number);
  return fmt::format("{}{}extra_params", columns, prefix);
}

}  // namespace ethidx::store
