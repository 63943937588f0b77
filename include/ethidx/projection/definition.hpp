#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/embedded.hpp"

namespace ethidx::projection {

/// A projection's SQL, by file name. Every function here throws UsageError for a mistake in it.
using Files = std::map<std::string, std::string>;

constexpr std::string_view tables_file = "tables.sql";
constexpr std::string_view functions_file = "functions.sql";

Files read_folder(const std::filesystem::path& folder);
Files embedded_folder(const std::vector<EmbeddedFile>& embedded);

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

/// A file that is run for events.
struct Handler {
  std::string file;
  std::string sql;
  bool takes_batches = false;
  abi::Declaration event;                ///< On an EVM chain.
  MoveSelector move;                     ///< On Aptos.
  std::optional<std::string> condition;  ///< See `with_condition`.
};

/// In the order of their files' names.
std::vector<Handler> read_handlers(const Files& files, bool on_aptos);

}  // namespace ethidx::projection
