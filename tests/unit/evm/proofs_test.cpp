#include "proof/proofs.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <cstdlib>
#include <random>
#include <set>
#include <utility>

#include "ethidx/base/files.hpp"
#include "ethidx/model/refusal.hpp"
#include "parse/replies.hpp"
#include "support/shared_data.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;

constexpr size_t largest_file_bytes = size_t{1} << 28;
// Each forgery hashes its whole block again, so a block gets as many as fit in this much text.
constexpr size_t sampled_bytes_per_block = 4'000'000;
constexpr size_t most_logs_in_swept_receipt = 120;

struct LogText {
  std::string address;
  std::vector<std::string> topics;
  std::string data;
  std::string labels;

  [[nodiscard]] bool same_body(const LogText& other) const {
    return address == other.address && topics == other.topics && data == other.data;
  }
};

/// The members of a JSON object but those named, each followed by a comma.
std::string members_except(element json, const std::set<std::string_view>& names) {
  std::string text;
  for (const auto [key, value] : json.get_object()) {
    if (!names.contains(key)) text += fmt::format(R"("{}":{},)", key, simdjson::minify(value));
  }
  return text;
}

/// Forgeries are made in the text, so that they pass through the same parser as a node's reply.
struct ReceiptText {
  explicit ReceiptText(element json) : fields(members_except(json, {"logs"})) {
    for (const element log : json["logs"]) {
      logs.push_back({.address = std::string(log["address"].get_string().value()),
                      .data = std::string(log["data"].get_string().value()),
                      .labels = members_except(log, {"address", "topics", "data"})});
      for (const element topic : log["topics"]) logs.back().topics.emplace_back(topic.get_string().value());
    }
  }

  [[nodiscard]] std::string json() const {
    std::string text = "{" + fields + R"("logs":[)";
    for (const LogText& log : logs) {
      text.append("{").append(log.labels).append(R"("address":")").append(log.address);
      text.append(R"(","data":")").append(log.data).append(R"(","topics":[)");
      for (const std::string& topic : log.topics) text.append("\"").append(topic).append("\",");
      if (!log.topics.empty()) text.pop_back();
      text.append("]},");
    }
    if (!logs.empty()) text.pop_back();
    return text + "]}";
  }

  std::string fields;
  std::vector<LogText> logs;
};

struct Place {
  size_t receipt = 0;
  size_t log = 0;
};

struct Block {
  explicit Block(const std::filesystem::path& path) {
    const element file = parser.parse(read_text_file(path, largest_file_bytes));
    chain = chain_with_id(file["chainId"].is_string() ? parse_number(file["chainId"])
                                                      : file["chainId"].get_int64().value());
    header = parse_header(file["block"]);
    state_sync = state_sync_transaction(chain, header.ref);
    for (const element receipt : file["receipts"]) texts.push_back(receipts.emplace_back(receipt).json());
    honest = parse(texts);
    for (size_t receipt = 0; receipt < receipts.size(); ++receipt) {
      if (honest.transactions.at(receipt) == state_sync) continue;
      ++receipts_in_root;
      for (size_t log = 0; log < receipts[receipt].logs.size(); ++log) places.push_back({receipt, log});
    }
  }

  Receipts parse(const std::vector<std::string>& items) {
    return parse_receipts(parser.parse(fmt::format("[{}]", fmt::join(items, ","))), state_sync);
  }

  simdjson::dom::parser parser;
  Chain chain;
  Header header;
  std::optional<Hash32> state_sync;
  std::vector<ReceiptText> receipts;
  std::vector<std::string> texts;
  Receipts honest;
  size_t receipts_in_root = 0;
  std::vector<Place> places;  ///< Of the logs that the root covers.
};

template <class Check>
void for_each_block(Check check) {
  const auto folder = test::shared_data("blocks");
  if (!folder) return;
  size_t logs = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*folder)) {
    if (entry.path().extension() != ".gz") continue;
    INFO(entry.path());
    Block block(entry.path());
    check(block);
    logs += block.places.size();
  }
  REQUIRE(logs > 0);
}

void change_last_digit(std::string& hex) {
  if (hex == "0x") hex += "00";
  hex.back() = hex.back() == '0' ? '1' : '0';
}

/// The receipt with that log dropped, with each part of it altered, and with it in another's place.
std::vector<std::string> forgeries_of(const ReceiptText& receipt, size_t index) {
  std::vector<std::string> forgeries;
  const auto forge = [&](const auto& change) {
    ReceiptText forged = receipt;
    change(forged.logs, forged.logs[index]);
    forgeries.push_back(forged.json());
  };
  forge([&](auto& logs, LogText&) { logs.erase(logs.begin() + static_cast<ptrdiff_t>(index)); });
  forge([](auto&, LogText& log) { change_last_digit(log.address); });
  forge([](auto&, LogText& log) { change_last_digit(log.data); });
  if (const size_t topics = receipt.logs[index].topics.size(); topics > 0) {
    forge([&](auto&, LogText& log) { change_last_digit(log.topics[index % topics]); });
  }
  const auto other = std::ranges::find_if(
      receipt.logs, [&](const LogText& log) { return !log.same_body(receipt.logs[index]); });
  if (other != receipt.logs.end()) {
    forge([&](auto& logs, LogText& log) {
      LogText& displaced = logs[static_cast<size_t>(other - receipt.logs.begin())];
      std::swap(log, displaced);
      std::swap(log.labels, displaced.labels);
    });
  }
  return forgeries;
}

std::vector<std::string> with_log_in_next_receipt(const Block& block, Place place) {
  const size_t next = (place.receipt + 1) % block.receipts_in_root;
  ReceiptText from = block.receipts[place.receipt];
  ReceiptText to = block.receipts[next];
  to.logs.insert(to.logs.begin(), from.logs[place.log]);
  from.logs.erase(from.logs.begin() + static_cast<ptrdiff_t>(place.log));
  std::vector<std::string> texts = block.texts;
  texts[place.receipt] = from.json();
  texts[next] = to.json();
  return texts;
}

/// The root must be what fails: a forger can put every label right.
void require_root_fails(Block& block, const std::vector<std::string>& texts) {
  const Receipts forged = block.parse(texts);
  REQUIRE_THROWS_WITH(prove_by_receipts(block.chain, block.header, forged),
                      Catch::Contains("do not reproduce the receipts root"));
}

/// The first log, the last, and a seeded choice of the others. ETHIDX_EVERY_LOG=1 takes all.
std::vector<Place> sample_of(const Block& block) {
  size_t bytes = 1;
  for (const std::string& text : block.texts) bytes += text.size();
  const size_t count = sampled_bytes_per_block / bytes;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no test changes the environment
  if (std::getenv("ETHIDX_EVERY_LOG") != nullptr || block.places.size() <= count + 2) return block.places;
  std::vector<Place> sample{block.places.front(), block.places.back()};
  std::sample(block.places.begin() + 1, block.places.end() - 1, std::back_inserter(sample), count,
              std::mt19937_64(static_cast<uint64_t>(block.header.ref.number)));
  return sample;
}

TEST_CASE("every recorded block is proved by its header, its bloom and its receipts") {
  for_each_block([](const Block& block) {
    CHECK_NOTHROW(prove_header(block.chain, block.header));
    CHECK_NOTHROW(prove_by_bloom(block.chain, block.header, block.honest.logs));
    CHECK_NOTHROW(prove_by_receipts(block.chain, block.header, block.honest));
  });
}

TEST_CASE("a recorded block fails by receipts when one log is dropped, altered or moved") {
  for_each_block([](Block& block) {
    for (const Place place : sample_of(block)) {
      CAPTURE(place.receipt, place.log);
      std::vector<std::string> texts = block.texts;
      for (std::string& forged : forgeries_of(block.receipts[place.receipt], place.log)) {
        texts[place.receipt] = std::move(forged);
        require_root_fails(block, texts);
      }
      if (block.receipts_in_root > 1) require_root_fails(block, with_log_in_next_receipt(block, place));
    }
  });
}

// A block's root is a hash of these leaves, so this sweeps the logs without hashing their block for each.
TEST_CASE("dropping, altering or moving a recorded log changes its receipt's leaf in the trie") {
  for_each_block([](Block& block) {
    std::optional<size_t> receipt;
    Hash32 honest{};
    for (const Place place : block.places) {
      if (block.receipts[place.receipt].logs.size() > most_logs_in_swept_receipt) continue;
      CAPTURE(place.receipt, place.log);
      if (std::exchange(receipt, place.receipt) != place.receipt)
        honest = block.parse({block.texts[place.receipt]}).root;
      for (const std::string& forged : forgeries_of(block.receipts[place.receipt], place.log)) {
        REQUIRE(block.parse({forged}).root != honest);
      }
    }
  });
}

}  // namespace
}  // namespace ethidx::evm
