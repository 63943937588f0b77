#include "commands.hpp"
#include "ethidx/abi/abi_file.hpp"
#include "ethidx/base/files.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/range_request.hpp"
#include "ethidx/query/lookups.hpp"
#include "ethidx/store/write/indexes.hpp"
#include "run/chain_run.hpp"
#include "run/decoding_inputs.hpp"

namespace ethidx::cli {
namespace {

constexpr size_t most_import_bytes = 256 << 20;
constexpr size_t most_reported_lines = 5;

/// Lists from signature databases have some junk in them, so a line that is wrong is skipped and reported.
std::vector<abi::Declaration> parse_lines(const std::string& file, std::string_view content) {
  std::vector<abi::Declaration> declarations;
  std::vector<std::string> problems;
  size_t number = 0;
  for (const std::string_view line : lines_of(content)) {
    ++number;
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    try {
      std::ranges::move(abi::parse_source_declaration(line), std::back_inserter(declarations));
    } catch (const abi::SyntaxError& error) {
      problems.push_back(fmt::format("line {}: {}", number, error.what()));
    }
  }
  if (declarations.empty())
    throw abi::SyntaxError("{}", problems.empty() ? "it has no signatures" : problems.front());
  for (size_t i = 0; i < std::min(problems.size(), most_reported_lines); ++i)
    log::warning("{}: skipping {}", file, problems[i]);
  if (problems.size() > most_reported_lines)
    log::warning("{}: skipped {} lines in all", file, problems.size());
  return declarations;
}

std::vector<abi::Declaration> read_import(const std::string& file) {
  const std::string content = read_text_file(file, most_import_bytes);
  try {
    return abi::parse_abi_file(content);
  } catch (const abi::SyntaxError&) {
    if (trim(content).starts_with('[') || trim(content).starts_with('{')) throw;
    return parse_lines(file, content);
  }
}

/// With no endpoint to ask, only block numbers can be read. Otherwise the ABIs keep the blocks that runs gave
/// them.
void read_blocks(const Settings& settings, const CommandLine& line, StreamDecoding& stream) {
  if (stream.request->abis.empty()) return;
  if (settings.has("from")) {
    const RangeRequest range(settings, RangeRequest::End::optional);
    const std::optional<BlockNumber> from = range.fixed_start();
    const std::optional<BlockNumber> to = range.follows() ? max_block : range.fixed_end();
    if (from && to) stream.blocks = {*from, *to};
    stream.mode = blocks_mode(settings, line);
  } else if (!settings.has("section")) {
    stream.blocks = all_blocks;
    stream.mode = store::BlocksMode::if_none;
  }
}

/// A stream's ABIs apply to its own chain, and to its own factory's contracts.
void register_on(const Chain& chain, const Invocation& invocation, const std::vector<StreamRequest>& requests,
                 Storage& storage) {
  std::vector<StreamDecoding> streams;
  for (size_t i = 0; i < requests.size(); ++i) {
    const Settings& settings = invocation.streams[i];
    const std::vector<Chain> own = storage.chains(settings);
    if (std::ranges::find(own, chain.id, &Chain::id) == own.end()) continue;
    const std::optional<int64_t> factory = storage.session().run(
        [&](pg::Connection& db) { return query::factory_of_stream(db, chain.id, requests[i].name); });
    if (!factory && settings.has("factory")) continue;  // It has never run, so it has no rows.
    check_abis(storage.session(), {&requests[i]});
    streams.push_back({&requests[i], factory});
    read_blocks(settings, invocation.line, streams.back());
  }
  register_decoding(storage.session(), chain.id, streams);
}

}  // namespace

int signatures_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::vector<std::string>& words = invocation.line.words;
  if (words.size() != 3 || words[1] != "import") throw UsageError("write `ethidx signatures import FILE`");
  std::vector<abi::Declaration> declarations;
  try {
    declarations = read_import(words[2]);
  } catch (const abi::SyntaxError& error) {
    throw UsageError("{}: {}; give signatures one a line, or ABI JSON", words[2], error.what());
  }
  if (const auto skipped =
          static_cast<int64_t>(std::erase_if(declarations, std::mem_fn(&abi::Declaration::anonymous)))) {
    log::warning("skipping {}; those need --abi and --address", counted(skipped, "anonymous event"));
  }

  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.migrate();
  const int64_t news = import_declarations(storage.session(), declarations);
  fmt::print("Read {}, with news of {}. `ethidx redecode` applies them to stored rows.\n",
             counted(static_cast<int64_t>(declarations.size()), "signature"), counted(news, "topic"));
  return exit_done;
}

int redecode_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::vector<StreamRequest> requests =
      read_stream_requests(invocation.streams, config::AbisAre::for_any_stored_rows);
  const sync::DecodingOptions options = decoding_options(invocation.settings);
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();

  int64_t changed = 0;
  for (const Chain& chain : storage.chains(invocation.settings)) {
    if (!family_of(chain.id).has_logs) continue;
    register_on(chain, invocation, requests, storage);
    log::info("decoding the rows of {} again", chain.name);
    storage.session().run(
        [&](pg::Connection& db) { store::request_redecode(db, chain.id, {store::any_topic}, all_blocks); });
    changed +=
        sync::Decoder(storage.database(), chain, options, stop).finish(sync::Decoder::Patience::all_lookups);
    store::IndexKeeper(storage.database(), chain, stop).build_due({});
  }
  if (stop.stop_requested()) throw Cancelled();
  fmt::print("Decoded the stored rows again: {} changed.\n", counted(changed, "row"));
  return exit_done;
}

}  // namespace ethidx::cli
