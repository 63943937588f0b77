#pragma once

#include <atomic>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/net/http_client.hpp"

namespace ethidx::contracts {

constexpr std::string_view public_sourcify_url = "https://sourcify.dev/server";
constexpr std::string_view public_etherscan_url = "https://api.etherscan.io/v2/api";

struct ExplorerSettings {
  [[nodiscard]] bool is_off() const { return !sourcify_url && !etherscan_url; }

  std::optional<std::string> sourcify_url;
  std::optional<std::string> etherscan_url;
  std::string etherscan_key;  ///< A secret.

  bool operator==(const ExplorerSettings&) const = default;
};

/// What an explorer says of an address. None of it has been checked on the chain.
struct ExplorerContract {
  [[nodiscard]] bool is_verified() const { return !abi_json.empty(); }

  std::string name;  ///< Letters, digits and underscores.
  std::string abi_json;
  std::vector<abi::Declaration> events;
  std::vector<Address> implementations;  ///< Today's, if it is a proxy.
  std::optional<BlockNumber> deployed_in;
  std::optional<Hash32> deployed_by;  ///< The transaction.
  std::string explorer;               ///< Its host.
};

struct ExplorerReply;

/// Asks Sourcify and then Etherscan, at a pace that they allow. It throws only Cancelled, and serves one
/// thread at a time.
class Explorers {
 public:
  Explorers(const ExplorerSettings& settings, ChainId chain_id);

  /// Nothing if it cannot be told for now whether the contract is verified.
  std::optional<ExplorerContract> look_up(const Address& address, Duration patience,
                                          const std::stop_token& stop);
  /// The first answer that names a block or a transaction.
  std::optional<ExplorerContract> deployment_of(const Address& address, Duration patience,
                                                const std::stop_token& stop);

  /// They do not serve this chain, or this key.
  [[nodiscard]] bool have_all_refused() const {
    return std::ranges::all_of(services_, &Service::has_refused);
  }
  /// When one may next be asked. It is `Instant::max()` if none may in this run.
  [[nodiscard]] Instant ready_at() const;
  /// From now on it waits only a few seconds in all, since a run is ending. Any thread may call it.
  void end_soon();

 private:
  enum class Question { abi, deployment };

  struct Service {
    bool is_sourcify = false;
    std::string url;
    Instant next_turn;
    int failures = 0;
    bool has_refused = false;
  };

  /// Nothing if the service cannot answer for now.
  std::optional<ExplorerContract> ask(Service& service, Question question, const Address& address,
                                      Duration patience, const std::stop_token& stop);
  [[nodiscard]] std::string url_of(const Service& service, Question question, const Address& address) const;
  net::HttpReply get(const std::string& url, Duration patience, const std::stop_token& stop);
  void note_trouble(Service& service, const ExplorerReply& reply) const;

  ChainId chain_id_;
  std::string key_;
  std::vector<Service> services_;
  net::HttpClient http_;
  std::atomic<Instant> ends_at_ = Instant::max();
};

}  // namespace ethidx::contracts
