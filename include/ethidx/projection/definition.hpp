#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "ethidx/base/embedded.hpp"
#include "ethidx/projection/directives.hpp"

namespace ethidx::projection {

/// A projection's SQL, by file name. Every function here throws UsageError for a mistake in it.
using Files = std::map<std::string, std::string>;

constexpr std::string_view tables_file = "tables.sql";
constexpr std::string_view functions_file = "functions.sql";

Files read_folder(const std::filesystem::path& folder);
Files embedded_folder(const std::vector<EmbeddedFile>& embedded);

/// The first line of a file that is not blank.
struct FileStart {
  size_t blank_lines = 0;  ///< Before it.
  std::string text;
};

/// Nothing if the file cannot be read any more.
std::optional<FileStart> start_of_file(const std::filesystem::path& folder, const std::string& file);

/// Writes out in full each EVM event that is given by name, so that the files alone say what they mean.
/// `find` gets a file's name and its event's.
void spell_out_events(Files& files,
                      const std::function<abi::Declaration(const std::string&, const std::string&)>& find);

/// Replaces the SQL condition that ethidx has added to a file, which then runs only for events that meet it.
std::string with_condition(std::string sql, const std::optional<std::string>& condition);

/// Which Aptos events a file takes.
struct MoveSelector {
  struct Field {
    std::string type;
    std::string name;
  };

  bool by_handle = false;
  std::string address;  ///< In 64 digits, or empty for any.
  std::string name;     ///< `module::Struct`; for a handle, `field` or `module::Struct.field`.
  std::vector<Field> fields;

  /// `whole` is an event's type, or a handle's struct and field, with no type arguments.
  [[nodiscard]] bool selects(std::string_view whole) const;
};

/// A file that is run for events, or by a schedule.
struct Handler {
  std::string file;
  std::string sql;
  bool takes_batches = false;
  abi::Declaration event;                ///< On an EVM chain.
  MoveSelector move;                     ///< On Aptos.
  std::optional<std::string> condition;  ///< See `with_condition`.
  // The rest is for EVM chains.
  std::optional<Schedule> schedule;  ///< In place of an event.
  std::vector<ContractCall> calls;
  std::vector<Input> inputs;  ///< The answers of the calls come last.

  [[nodiscard]] bool asks_the_chain() const { return schedule || !calls.empty(); }
};

/// The columns of `events` with which the inputs of a file for an event start.
const std::vector<Input>& identifying_inputs();

/// In the order of their files' names.
std::vector<Handler> read_handlers(const Files& files, bool on_aptos);

}  // namespace ethidx::projection
