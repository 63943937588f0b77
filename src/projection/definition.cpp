#include "ethidx/projection/definition.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"

namespace ethidx::projection {
namespace {

constexpr size_t most_files = 200;
constexpr size_t most_calls = 50;
constexpr size_t most_file_bytes = 1 << 20;
constexpr size_t move_address_digits = 64;
constexpr std::string_view batch_ending = ".batch.sql";
constexpr std::string_view condition_key = "by the stored ABIs, only where";

bool is_handler(std::string_view file) {
  return file != tables_file && file != functions_file;
}

/// So that saving a file in another editor is no change of its SQL.
std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) plain += text[i] == '\r' ? '\n' : text[i];
  }
  return std::string(trim(plain));
}

/// What follows each `-- key:`.
std::vector<std::string> directives(std::string_view sql, std::string_view key) {
  std::vector<std::string> found;
  for (std::string_view line : lines_of(sql)) {
    if (!line.starts_with("--")) continue;
    line = trim(line.substr(2));
    if (line.starts_with(fmt::format("{}:", key))) found.emplace_back(trim(line.substr(key.size() + 1)));
  }
  return found;
}

std::optional<std::string> directive(std::string_view sql, std::string_view key) {
  const std::vector<std::string> found = directives(sql, key);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::string event_of(const std::string& file, const std::string& sql) {
  return directive(sql, "event").value_or(file.substr(0, file.find('.')));
}

bool is_move_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  });
}

/// Of `u64 price, Table<u64, u8> rest`.
std::vector<MoveSelector::Field> read_fields(std::string_view list) {
  std::vector<MoveSelector::Field> fields;
  std::string field;
  for (const std::string_view part : split(list, ',')) {
    field += part;
    if (trim(field).empty() || std::ranges::count(field, '<') > std::ranges::count(field, '>')) continue;
    const std::string_view whole = trim(field);
    const size_t space = whole.rfind(' ');
    if (space == std::string_view::npos || !is_move_name(whole.substr(space + 1)))
      throw UsageError("'{}' is not a field; write its type and its name, as in u64 price", printable(whole));
    fields.push_back({std::string(trim(whole.substr(0, space))), std::string(whole.substr(space + 1))});
    field.clear();
  }
  if (!trim(field).empty()) throw UsageError("a < is not closed");
  return fields;
}

MoveSelector read_selector(std::string_view text, bool by_handle) {
  MoveSelector selector{by_handle};
  if (const size_t open = text.find('('); open != std::string_view::npos && text.ends_with(')')) {
    selector.fields = read_fields(text.substr(open + 1, text.size() - open - 2));
    text = trim(text.substr(0, open));
  }
  if (const size_t end = text.find("::"); text.starts_with("0x") && end <= 2 + move_address_digits) {
    selector.address = fmt::format("0x{:0>64}", to_lower(text.substr(2, end - 2)));
    text.remove_prefix(end + 2);
  }
  selector.name = text;
  const std::vector<std::string_view> parts = split(text, '.');
  const std::vector<std::string_view> type = split(parts.front(), ':');
  const bool has_type = type.size() == 3 && is_move_name(type[0]) && type[1].empty() && is_move_name(type[2]);
  if (by_handle ? is_move_name(parts.back()) && parts.size() == (has_type ? 2 : 1)
                : has_type && parts.size() == 1)
    return selector;
  throw UsageError(
      "'{}' names no Aptos event; add a line such as `-- event: 0x1::coin::CoinDeposit` or "
      "`-- handle: deposit_events`",
      printable(text, 100));
}

void read_event(Handler& handler) {
  handler.event = abi::parse_declaration(event_of(handler.file, handler.sql));
  handler.condition = directive(handler.sql, condition_key);
  if (handler.event.anonymous) throw UsageError("an anonymous event has no topic by which to find its logs");
  handler.inputs = identifying_inputs();
  for (size_t i = 0; const std::string& name : derive::parameter_columns(handler.event))
    handler.inputs.push_back(input_for(name, derive::kind_of(handler.event.parameters[i++])));
}

void read_schedule(Handler& handler) {
  const std::vector<std::string> periods = directives(handler.sql, "every");
  if (periods.size() > 1 || directive(handler.sql, "event"))
    throw UsageError("a file runs for one event, or by one `-- every:`; give each a file of its own");
  handler.schedule = parse_schedule(periods.front());
  handler.inputs = {{"block_number", "bigint", ValueKind::number},
                    {"block_timestamp", "timestamptz"},
                    input_for("block_hash", ValueKind::word),
                    {"period_start", "timestamptz"}};
}

/// It would pass for a comment, and the error would then be about something else.
void refuse_misspelt_directive(const std::string& sql) {
  static const RE2 call(R"((?im)^\s*--\s*call:?\s+\w+\s*=.*\breturns\b)");
  static const RE2 every(R"((?im)^\s*--\s*every:?\s+\d+\s*(block|minute|hour|day|week|month)s?\s*$)");
  if (!directive(sql, "call") && RE2::PartialMatch(sql, call))
    throw UsageError("a call's line must start with `-- call:`, in lower case and with the colon");
  if (!directive(sql, "every") && !directive(sql, "event") && RE2::PartialMatch(sql, every))
    throw UsageError("a period's line must start with `-- every:`, in lower case and with the colon");
}

Handler read_handler(const std::string& file, const std::string& sql, bool on_aptos) {
  refuse_misspelt_directive(sql);
  Handler handler{file, sql, file.ends_with(batch_ending)};
  const bool has_schedule = directive(sql, "every").has_value();
  const std::vector<std::string> calls = directives(sql, "call");
  if (on_aptos) {
    if (has_schedule || !calls.empty()) throw UsageError("`-- every:` and `-- call:` are for EVM chains");
    const std::optional<std::string> handle = directive(sql, "handle");
    handler.move = read_selector(handle.value_or(event_of(file, sql)), handle.has_value());
    return handler;
  }
  has_schedule ? read_schedule(handler) : read_event(handler);
  if (calls.size() > most_calls) throw UsageError("it has more than {} calls", most_calls);
  for (const std::string& text : calls) {
    try {
      handler.inputs.push_back(
          handler.calls.emplace_back(parse_contract_call(text, handler.inputs)).result());
    } catch (const Error& error) {
      throw UsageError("`-- call: {}`: {}", printable(text, 60), error.what());
    }
  }
  return handler;
}

/// Its name in a projection, or nothing if it is no part of one.
std::optional<std::string> sql_file_name(const std::filesystem::path& path) {
  const std::string name = printable(path.filename().string(), 255);
  if (!to_lower(name).ends_with(".sql") || name.starts_with('.')) return std::nullopt;
  return name.substr(0, name.size() - 4) + ".sql";
}

}  // namespace

bool MoveSelector::selects(std::string_view whole) const {
  if (!whole.starts_with(address) || !whole.ends_with(name)) return false;
  whole.remove_suffix(name.size());
  return whole.ends_with("::") || whole.ends_with('.');
}

Files embedded_folder(const std::vector<EmbeddedFile>& embedded) {
  Files files;
  for (const auto& [name, content] : embedded) files.emplace(name, with_plain_line_ends(content));
  return files;
}

Files read_folder(const std::filesystem::path& folder) {
  Files files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    const std::optional<std::string> name = sql_file_name(entry.path());
    if (!name) continue;
    if (files.size() == most_files)
      throw UsageError("{} has more than {} SQL files", folder.string(), most_files);
    const std::string sql = read_text_file(entry.path(), most_file_bytes);
    files[*name] = with_plain_line_ends(sql);
  }
  if (failure) throw UsageError("cannot read the folder {}: {}", folder.string(), failure.message());
  if (!files.contains(std::string(tables_file)))
    throw UsageError("{} has no {}, which creates a projection's tables", folder.string(), tables_file);
  if (std::ranges::none_of(files, is_handler, &Files::value_type::first))
    throw UsageError("{} has no file for an event, such as Transfer.sql", folder.string());
  return files;
}

std::optional<FileStart> start_of_file(const std::filesystem::path& folder, const std::string& file) {
  std::error_code of_missing_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, of_missing_folder)) {
    if (sql_file_name(entry.path()) != file) continue;
    const std::string sql = read_text_file(entry.path(), most_file_bytes);
    const std::vector<std::string_view> lines = lines_of(sql);
    const auto first = std::ranges::find_if_not(lines, &std::string_view::empty);
    if (first != lines.end())
      return FileStart{static_cast<size_t>(first - lines.begin()), std::string(*first)};
  }
  return std::nullopt;
}

const std::vector<Input>& identifying_inputs() {
  static const std::vector<Input> inputs{
      {"block_number", "bigint", ValueKind::number}, {"transaction_index", "bigint", ValueKind::number},
      {"log_index", "bigint", ValueKind::number},    {"block_timestamp", "timestamptz"},
      input_for("block_hash", ValueKind::word),      input_for("transaction_hash", ValueKind::word),
      input_for("contract_address", ValueKind::word)};
  return inputs;
}

void spell_out_events(Files& files,
                      const std::function<abi::Declaration(const std::string&, const std::string&)>& find) {
  for (auto& [file, sql] : files) {
    const std::string event = event_of(file, sql);
    if (is_handler(file) && !directive(sql, "every") && event.find('(') == std::string::npos)
      sql = fmt::format("-- event: {}\n{}", abi::to_string(find(file, event)), sql);
  }
}

// It goes last, so that errors keep their line numbers.
std::string with_condition(std::string sql, const std::optional<std::string>& condition) {
  const std::string start = fmt::format("\n-- {}: ", condition_key);
  sql.resize(std::min(sql.size(), sql.find(start)));
  return condition ? sql + start + *condition : sql;
}

std::vector<Handler> read_handlers(const Files& files, bool on_aptos) {
  std::vector<Handler> handlers;
  for (const auto& [file, sql] : files) {
    try {
      if (is_handler(file)) handlers.push_back(read_handler(file, sql, on_aptos));
    } catch (const Error& error) {
      throw UsageError("{}: {}", file, error.what());
    }
  }
  return handlers;
}

}  // namespace ethidx::projection
