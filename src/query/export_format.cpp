#include "ethidx/query/export_format.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/store/catalog/parameters.hpp"

namespace ethidx::query {
namespace {

std::string as_text(const std::string& column, std::string_view type, bool has_microseconds) {
  if (type == "bytea") return fmt::format("'0x' || encode({}, 'hex')", column);
  if (type == "_int4" || type == "bool") return fmt::format("to_json({})", column);
  if (type != "timestamptz") return column;
  return fmt::format(R"(to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS{}"Z"'))", column,
                     has_microseconds ? ".US" : "");
}

bool is_negative_number(std::string_view text) {
  return text.size() > 1 && text[0] == '-' &&
         text.find_first_not_of("0123456789.", 1) == std::string_view::npos &&
         std::ranges::count(text, '.') <= 1 && text[1] != '.';
}

// A spreadsheet may skip blanks before a formula, and in some locales takes the full-width signs for one. An
// apostrophe gets another too, so that a reader can always take the first one off.
bool needs_apostrophe(std::string_view text) {
  if (text.empty() || is_negative_number(text)) return false;
  if (text[0] == '\'' || static_cast<uint8_t>(text[0]) < ' ') return true;
  constexpr std::array<std::string_view, 8> signs{"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
  return std::ranges::any_of(signs,
                             [start = trim(text)](std::string_view sign) { return start.starts_with(sign); });
}

/// An empty string is quoted, which tells it from a null.
void append_cell(std::string& out, std::string_view text) {
  // Quotes, commas, blanks and line ends all come before the minus sign. Some locales split at a semicolon.
  const auto is_special = [](uint8_t letter) { return letter < '-' || letter == ';'; };
  const bool guarded = needs_apostrophe(text);
  if (!guarded && !text.empty() && std::ranges::none_of(text, is_special)) {
    out += text;
    return;
  }
  out += guarded ? "\"'" : "\"";
  for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
  out += '"';
}

}  // namespace

ExportFormat::ExportFormat(pg::Connection& db, const store::Table& table, Style style)
    : table_(table), style_(style) {
  const bool names_parameters = table.has_parameters && style == Style::jsonl;
  for (const auto& [name, type] : store::exported_columns(db, table)) {
    const bool is_parameter = name.starts_with("param_") || name == "extra_params";
    if (is_parameter && names_parameters) continue;
    const std::set<std::string_view> json_types{"int4", "int8", "_int4", "bool", "jsonb"};
    fields_.push_back({name, json_types.contains(type)});
    selected_.push_back(as_text(pg::quote_identifier(name), type, table.has_microseconds));
  }
  if (names_parameters) select_parameters(db);
}

void ExportFormat::select_parameters(pg::Connection& db) {
  size_t most = 0;
  for (const pg::Row& row : db.query("SELECT id, declaration FROM declarations WHERE used")) {
    const abi::Declaration event = abi::parse_declaration(row.view(1));
    std::vector<Field>& fields = parameters_[row.integer(0)];
    for (std::string& key : derive::parameter_keys(event)) {
      const ValueKind kind = derive::kind_of(event.parameters[fields.size()]);
      fields.push_back({std::move(key), kind == ValueKind::boolean || kind == ValueKind::json});
    }
    most = std::max(most, fields.size());
  }
  selected_.emplace_back("declaration_id");
  for (size_t position = 1; position <= most; ++position)
    selected_.push_back(store::parameter_text(position));
}

std::string ExportFormat::query(const std::string& condition) const {
  return fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {}", join(selected_, ", "), table_.name, condition,
                     table_.order);
}

std::string ExportFormat::header() const {
  if (style_ == Style::jsonl) return "";
  std::string line;
  for (const Field& field : fields_) {
    append_cell(line, field.name);
    line += &field == &fields_.back() ? '\n' : ',';
  }
  return line;
}

void ExportFormat::append_line(std::string& out, const pg::Row& row) const {
  const auto field_count = static_cast<int>(fields_.size());
  if (style_ == Style::csv) {
    for (int column = 0; column < field_count; ++column) {
      if (!row.is_null(column)) append_cell(out, row.view(column));
      out += column + 1 == field_count ? '\n' : ',';
    }
    return;
  }
  out += '{';
  append_members(out, fields_, row, 0);
  if (table_.has_parameters && row.is_null(field_count)) {
    out += R"(,"params":null)";
  } else if (table_.has_parameters) {
    out += R"(,"params":{)";
    append_members(out, parameters_.at(row.integer(field_count)), row, field_count + 1);
    out += '}';
  }
  out += "}\n";
}

void ExportFormat::append_members(std::string& out, const std::vector<Field>& fields, const pg::Row& row,
                                  int column) {
  for (const Field& field : fields) {
    if (&field != &fields.front()) out += ',';
    append_json_string(out, field.name);
    out += ':';
    if (row.is_null(column)) {
      out += "null";
    } else if (field.is_json) {
      out += row.view(column);
    } else {
      append_json_string(out, row.view(column));
    }
    ++column;
  }
}

}  // namespace ethidx::query
