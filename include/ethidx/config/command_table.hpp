#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ethidx::config {

enum class CommandId {
  run,
  init,
  serve,
  worker,
  status,
  sql,
  reader,
  export_rows,
  doctor,
  verify,
  retry,
  redecode,
  signatures,
  drop,
  rebuild,
  migrate
};

class CommandSet {
 public:
  constexpr CommandSet(std::initializer_list<CommandId> commands) {
    for (const CommandId command : commands) bits_ |= bit_of(command);
  }

  static constexpr CommandSet all() { return CommandSet(UINT32_MAX); }

  [[nodiscard]] constexpr bool contains(CommandId command) const { return (bits_ & bit_of(command)) != 0; }

 private:
  constexpr explicit CommandSet(uint32_t bits) : bits_(bits) {}
  static constexpr uint32_t bit_of(CommandId command) { return 1U << static_cast<unsigned>(command); }

  uint32_t bits_ = 0;
};

struct CommandInfo {
  /// One way to write the command, as `--help` shows it.
  struct Form {
    std::string_view arguments;
    std::string_view help;  ///< Empty in the unused places of `forms`.
  };

  CommandId id;
  std::string_view name;  ///< Empty for a run, which has no command word.
  std::array<Form, 4> forms;
  size_t most_arguments = 0;
  bool takes_one_chain = false;  ///< It refuses a config file of several chains, unless `--chain` picks one.
};

/// In the order of `--help`.
inline constexpr auto command_table = std::to_array<CommandInfo>({
    {CommandId::run,
     "",
     {{{"--from X --to Y", "Index X to Y, both included. A rerun fetches only what is missing."},
       {"--from X", "The same, then follow the head."},
       {"--address A", "Index a contract from its deployment on, and follow the head."},
       {"--config FILE", "Run every chain and stream in the file."}}}},
    {.id = CommandId::init,
     .name = "init",
     .forms = {{{"ADDRESS...", "Write ethidx.toml, the ABIs and a sample projection into this folder."}}},
     .most_arguments = 50,
     .takes_one_chain = true},
    {CommandId::serve, "serve", {{{"", "The dashboard and the API alone, over an existing database."}}}},
    {CommandId::worker, "worker", {{{"", "Take tasks from RabbitMQ, and plan none."}}}},
    {CommandId::status, "status", {{{"", "State, coverage, gaps, dead tasks and endpoints."}}}},
    {.id = CommandId::sql,
     .name = "sql",
     .forms = {{{"[QUERY]", "psql on the database in use."}}},
     .most_arguments = 1},
    {.id = CommandId::reader,
     .name = "reader",
     .forms = {{{"NAME", "Make a login that reads the data and no secret, and print its URL."}}},
     .most_arguments = 1},
    {CommandId::export_rows,
     "export",
     {{{"", "Write stored rows to stdout, narrowed by the same flags as a run."}}}},
    {.id = CommandId::doctor,
     .name = "doctor",
     .forms = {{{"", "Probe the endpoints, the database and the broker."}}},
     .takes_one_chain = true},
    {.id = CommandId::verify,
     .name = "verify",
     .forms = {{{"--from X --to Y", "Compare stored rows with the chain's receipts."}}},
     .takes_one_chain = true},
    {CommandId::retry, "retry", {{{"", "Run the dead tasks again."}}}},
    {CommandId::redecode, "redecode", {{{"", "Decode stored rows again with today's signatures and ABIs."}}}},
    {.id = CommandId::signatures,
     .name = "signatures",
     .forms = {{{"import FILE", "Add signatures or declarations, one a line (plain or gzip), or ABI JSON."}}},
     .most_arguments = 2},
    {CommandId::drop,
     "drop",
     {{{"--chain C", "Remove a chain's rows, or those from --from X on."},
       {"--to Y", "Remove the rows up to Y, or from --from X to Y. They are no gap afterwards."},
       {"--stream NAME", "Remove a stream, with the rows that only it holds."},
       {"--projection NAME", "Remove a projection and its rows."}}}},
    {.id = CommandId::rebuild,
     .name = "rebuild",
     .forms = {{{"PROJECTION", "Derive a projection's state again from the stored events."}}},
     .most_arguments = 1},
    {CommandId::migrate, "migrate", {{{"", "Create or upgrade the tables, and nothing else."}}}},
});

}  // namespace ethidx::config
