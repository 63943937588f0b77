#pragma once

#include "ethidx/config/command_table.hpp"

namespace ethidx::config {

/// One setting: a flag, and unless its scope is the command line, a key of the config file too.
struct Option {
  enum class Type {
    toggle,  ///< A flag without a value, which is true or false in a file.
    text,
    path,    ///< The shell completes it with the names of files.
    number,  ///< A whole number within `bounds`.
  };

  enum class Arity {
    one,
    many,    ///< The flag repeats, and the key takes a list.
    commas,  ///< The flag takes values with commas between them, and the key takes a list.
  };

  /// The innermost section of a config file that may set it. The sections around that one may too.
  enum class Scope { command_line, process, chain, stream };

  /// What a running process does when the config file changes it.
  enum class Reload {
    at_once,
    with_its_file,  ///< At once, and edits to the file that it names are noticed too.
    at_next_start,  ///< The old value stays, and a warning says so.
  };

  /// Its heading in `--help`.
  enum class Group { blocks, endpoints, filters, decoding, state, database, broker, one_command, other };

  struct Bounds {
    int64_t least = 0;
    int64_t most = 0;
  };

  std::string_view name;  ///< Without the dashes. In a file, `_` stands for `-`.
  Type type = Type::text;
  std::string_view placeholder;  ///< What stands for its value in `--help`.
  Arity arity = Arity::one;
  Bounds bounds;
  std::string_view default_value;  ///< Empty if there is none, or if it depends on other things.
  std::string_view suggestions;    ///< The values that the shell completes, with spaces between them.
  std::array<std::string_view, 2> variables;  ///< Of the environment. The first that is set wins.
  Scope scope = Scope::command_line;
  Reload reload = Reload::at_once;
  CommandSet commands = CommandSet::all();  ///< The commands that use it.
  Group group = Group::other;
  std::string_view help;
  std::string_view advice_elsewhere;  ///< Ends the error when another command refuses it.

  /// A command ignores a setting that it has no use for, so that a script can give every command the same
  /// `--db`, `--rpc` and so on. A toggle or a command's own flag asks for an action, and is refused instead.
  [[nodiscard]] constexpr bool is_refused_by(CommandId command) const {
    return !commands.contains(command) && (type == Type::toggle || scope == Scope::command_line);
  }
};

/// A key of the config file that is not a flag, or that stands where no scope would allow it.
struct FileKey {
  enum class Place {
    chain,         ///< In `[chains.NAME]`.
    projection,    ///< In `[projections.NAME]`.
    webhook,       ///< In `[webhooks.NAME]`. Its name here is `webhook.KEY`.
    inline_table,  ///< A stream's key whose value is a table. Its members are named `KEY.MEMBER`.
    member,        ///< In such a table.
    implied,       ///< The user does not write it; the reader of the file adds it.
  };

  std::string_view name;
  Place place;
  Option::Arity arity = Option::Arity::one;
  std::string_view example;  ///< The members of an inline table, for error messages.
};

}  // namespace ethidx::config
