#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "commands.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/outputs/archive.hpp"
#include "ethidx/outputs/retention.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "run/fork_remedy.hpp"
#include "run/projection_runner.hpp"
#include "storage.hpp"

namespace ethidx::cli {
namespace {

std::optional<BlockNumber> dropped_bound(const Settings& flags, OptionName name) {
  const auto value = flags.find(name);
  if (!value) return std::nullopt;
  const BlockExpression block = parse_block_expression(*value);
  if (block.kind != BlockExpression::Kind::number)
    throw value->wrong("drop asks no endpoint, so give a block number");
  return block.amount;
}

void refuse_mixed_flags(const Settings& flags) {
  for (const config::Option& option : config::option_table) {
    if (option.group == config::Option::Group::filters && option.name != "stream" && flags.has(option))
      throw UsageError("drop removes blocks or a stream; it does not take --{}", option.name);
  }
  for (const OptionName whole : OptionNames{"projection", "webhook", "archive"}) {
    for (const OptionName other :
         OptionNames{"chain", "from", "to", "stream", "projection", "webhook", "archive"}) {
      if (whole != other && flags.has(whole) && flags.has(other))
        throw UsageError("drop removes a {} whole; it takes no --{} beside it", whole.text(), other.text());
    }
  }
}

bool user_agrees(const std::string& question, const std::stop_token& stop) {
  fmt::print(stderr, "{} [y/N] ", question);
  for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; poll(&input, 1, 100) == 0;) {
    if (stop.stop_requested()) throw Cancelled();
  }
  std::string answer;
  std::getline(std::cin, answer);
  if (isatty(STDIN_FILENO) == 0) fmt::print(stderr, "\n");
  return to_lower(trim(answer)) == "y" || to_lower(trim(answer)) == "yes";
}

void require_consent(const Settings& flags, const std::string& what, const std::stop_token& stop) {
  if (!flags.has("yes") && !user_agrees(fmt::format("Remove all rows of {}?", what), stop))
    throw Error("nothing was removed; answer y, or pass --yes");
}

int drop_projections(const Invocation& invocation, const Settings& flags, const std::stop_token& stop) {
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  for (const Value& word : flags.all("projection")) {
    const std::string name = named_projection(storage.session(), word.text).name;
    require_consent(flags, "the projection " + name, stop);
    projection::remove_projection(storage.session(), name);
    fmt::print("Removed the projection {}.\n", name);
  }
  return exit_done;
}

int drop_output(const Invocation& invocation, const Settings& flags, const std::stop_token& stop) {
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  if (const auto webhook = flags.find("webhook")) {
    require_consent(
        flags, fmt::format("the webhook {}'s unsent messages and cursor", printable(webhook->text)), stop);
    outputs::remove_webhook(storage.session(), webhook->text);
    fmt::print("Removed the webhook {}.\n", webhook->text);
    return exit_done;
  }
  const Value given = flags.find("archive").value();
  const std::filesystem::path folder = config::archive_folder(given);
  if (storage.session().run([&](pg::Connection& db) { return outputs::forget_archive(db, folder); }) == 0)
    throw given.wrong("{} is no chain's archive; `ethidx status` shows them", printable(folder.string()));
  fmt::print("No rows are held for {} any more. Its files stay.\n", folder.string());
  return exit_done;
}

std::string described(const Chain& chain, BlockRange blocks) {
  std::string name = fmt::format("{} (chain {})", chain.name, chain.id);
  if (blocks.to < max_block) return fmt::format("{} in {}s {}", name, unit_of(chain.id), to_string(blocks));
  return blocks.from > 0 ? fmt::format("{} from {} {} on", name, unit_of(chain.id), blocks.from) : name;
}

/// Those blocks are fetched again by the next run that wants them.
void drop_chain(Storage& storage, const Settings& flags, const Chain& chain, BlockRange blocks,
                const std::stop_token& stop) {
  require_consent(flags, described(chain, blocks), stop);
  const int64_t removed = storage.session().transaction([&](pg::Connection& db) {
    const int64_t covered = drop_blocks(db, chain, blocks.from);
    if (!flags.has("from")) store::forget_starts(db, chain.id);
    return covered;
  });
  fmt::print("Removed {} of {}.\n", counted(removed, unit_of(chain.id)), described(chain, blocks));
  update_projections(storage, chain.id, stop);
}

void drop_stream(Storage& storage, const Settings& flags, const Chain& chain, const Stream& stream,
                 BlockRange blocks, const std::stop_token& stop) {
  const auto require_unused = [&](pg::Connection& db) {
    if (const auto user = store::user_of_stream(db, stream.id))
      throw Error("the stream {} is used by {}", stream.name, *user);
  };
  const bool is_whole = !flags.has("from") && !flags.has("to");
  if (is_whole) storage.session().run(require_unused);
  const std::string what = fmt::format("the stream {} of {}", stream.name, described(chain, blocks));
  require_consent(flags, what + " that no other stream has", stop);
  const RangeSet removed = outputs::drop_range(storage.session(), chain, blocks, stream.id);
  if (is_whole) {
    storage.session().transaction([&](pg::Connection& db) {
      require_unused(db);
      store::delete_stream(db, stream.id);
    });
  }
  fmt::print("Removed {} of {}{}.\n", counted(removed.block_count(), unit_of(chain.id)), what,
             is_whole ? ", and the stream itself" : "");
}

}  // namespace

int drop_command(const Invocation& invocation, const std::stop_token& stop) {
  // What is destroyed is named by flags alone, never by a variable or a file that was meant for runs.
  const Settings flags({invocation.line.flags});
  refuse_mixed_flags(flags);
  if (flags.has("projection")) return drop_projections(invocation, flags, stop);
  if (flags.has("webhook") || flags.has("archive")) return drop_output(invocation, flags, stop);
  if (!flags.has("chain") && !flags.has("stream") && !flags.has("to"))
    throw UsageError("say which chain to drop, as in `ethidx drop --chain ethereum`");
  const BlockRange blocks{dropped_bound(flags, "from").value_or(0),
                          dropped_bound(flags, "to").value_or(max_block)};
  if (blocks.empty())
    throw UsageError("the range is reversed: {} is after {}; swap them", blocks.from, blocks.to);
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();

  std::vector<Chain> chains = storage.chains(flags.has("chain") ? invocation.settings : Settings({}));
  std::optional<Stream> stream;
  if (const auto name = flags.find("stream")) {
    std::erase_if(chains, [&](const Chain& chain) {
      const auto streams =
          storage.session().run([&](pg::Connection& db) { return store::load_streams(db, chain.id); });
      const auto found = std::ranges::find(streams, name->text, &Stream::name);
      if (found != streams.end()) stream = *found;
      return found == streams.end();
    });
    if (!stream)
      throw name->wrong("no stream '{}' is stored; `ethidx status` lists them", printable(name->text));
  }
  if (chains.size() > 1)
    throw UsageError("that could mean {} chains; choose one with --chain", chains.size());
  if (chains.empty()) {
    fmt::print("Nothing is stored for that chain.\n");
  } else if (stream) {
    drop_stream(storage, flags, chains.front(), *stream, blocks, stop);
  } else if (flags.has("to")) {
    require_consent(flags, described(chains.front(), blocks), stop);
    const RangeSet removed = outputs::drop_range(storage.session(), chains.front(), blocks, std::nullopt);
    fmt::print("Removed {} of {}.\n", counted(removed.block_count(), unit_of(chains.front().id)),
               described(chains.front(), blocks));
  } else {
    drop_chain(storage, flags, chains.front(), blocks, stop);
  }
  return exit_done;
}

}  // namespace ethidx::cli
