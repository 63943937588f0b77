#include <catch2/catch.hpp>

#include "ethidx/config/command_line.hpp"
#include "ethidx/config/completion.hpp"
#include "ethidx/config/help.hpp"

namespace ethidx::config {
namespace {

using Catch::Contains;

template <size_t size>
struct Literal {
  constexpr Literal(const char (&letters)[size]) { std::copy_n(letters, size, text.begin()); }
  std::array<char, size> text{};
};

/// Whether the literal converts to `Name`, as it must when it is passed to a function of Settings.
template <class Name, Literal literal>
concept compiles_as = requires {
  typename std::bool_constant<(static_cast<void>(Name(literal.text.data())), true)>;
};

static_assert(compiles_as<OptionName, "from"> && compiles_as<OptionName, "factory.from">);
static_assert(!compiles_as<OptionName, "form"> && !compiles_as<OptionName, "give_up_after">);
static_assert(compiles_as<NumberOption, "slots"> && !compiles_as<NumberOption, "slot"> &&
              !compiles_as<NumberOption, "db">);
static_assert(compiles_as<DefaultedOption, "schema"> && !compiles_as<DefaultedOption, "db">);
// A name that is put together at run time would escape the check.
static_assert(!std::is_constructible_v<OptionName, std::string> &&
              !std::is_constructible_v<OptionName, std::string_view>);

std::vector<std::string> offered(const std::vector<std::string>& typed) {
  return complete(typed).words;
}

TEST_CASE("each option is complete, and its name is its own") {
  for (const Option& option : option_table) {
    CAPTURE(option.name);
    CHECK(std::ranges::count(option_table, option.name, &Option::name) == 1);
    CHECK(option.help.ends_with('.'));
    CHECK(option.placeholder.empty() == (option.type == Option::Type::toggle));
    CHECK((option.bounds.most > option.bounds.least) == (option.type == Option::Type::number));
    CHECK_THAT(general_help(), Contains(fmt::format("\n  --{} ", option.name)));
  }
}

TEST_CASE("a setting that is not given has the table's default, and a number keeps to its bounds") {
  CHECK(Settings({}).get("schema").text == "public");
  CHECK(Settings({}).number("slots") == default_slots);
  CHECK_FALSE(Settings({}).number("workers"));
  const Settings given({parse_command_line({"--schema", "own", "--slots", "0"}).flags});
  CHECK(given.get("schema").text == "own");
  CHECK_THROWS_WITH(given.number("slots"), Contains("--slots") && Contains("from 1 to 1000"));
}

TEST_CASE("a command refuses another's actions, and ignores its settings") {
  const auto command = [](const std::vector<std::string>& words) {
    return command_of(parse_command_line(words)).id;
  };
  CHECK(command({"status", "--json", "--rpc", "http://127.0.0.1:1"}) == CommandId::status);
  CHECK_THROWS_WITH(command({"status", "--repair"}),
                    "--repair does not apply to status; see ethidx status --help");
  CHECK_THROWS_WITH(command({"--repair"}), "--repair does not apply to a run; see ethidx --help");
  CHECK_THROWS_WITH(command({"status", "--format", "csv"}), Contains("it is for export"));
}

TEST_CASE("a command's help has the options that it uses, and no others") {
  for (const CommandInfo& command : command_table) {
    const std::string help = command_help(command);
    for (const Option& option : option_table) {
      CAPTURE(command.name, option.name);
      CHECK((help.find(fmt::format("\n  --{} ", option.name)) != std::string::npos) ==
            option.commands.contains(command.id));
    }
  }
}

TEST_CASE("completion tells a command from a flag's value") {
  using Catch::VectorContains;
  const std::string repair = "--repair";
  CHECK_THAT(offered({"--db", "x", "status", "--"}), !VectorContains(repair));
  CHECK_THAT(offered({"--schema", "status", "--"}), VectorContains(repair));
  CHECK_THAT(offered({"help", ""}), VectorContains(std::string("status")));
  CHECK(offered({"export", "--format", "="}) == std::vector<std::string>{"csv", "jsonl", "parquet"});
  CHECK(complete(std::vector<std::string>{"signatures", "import", ""}).is_path);
}

}  // namespace
}  // namespace ethidx::config
