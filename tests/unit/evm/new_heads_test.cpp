#include <catch2/catch.hpp>

#include "ethidx/evm/source.hpp"
#include "net/scripted_server.hpp"

using namespace ethidx;
using namespace ethidx::test;
using Catch::Contains;

namespace {

struct Watched {
  std::vector<BlockNumber> heads;
  Refusal refusal;
};

Watched watch(const std::function<void(Peer&)>& script, Duration most_silence = 60s) {
  const ScriptedServer server(script);
  Watched watched;
  try {
    evm::make_source(chain_with_id(1))
        ->watch_heads({.url = server.url() + "/my-secret-key"}, most_silence,
                      [&](BlockNumber head) { watched.heads.push_back(head); }, {});
  } catch (const Refused& refused) {
    watched.refusal = refused.refusal();
  }
  return watched;
}

void tell_chain(Peer& peer, const std::string& id) {
  peer.upgrade();
  if (peer.receive().find("eth_chainId") != std::string::npos)
    peer.send(R"({"id":1,"result":")" + id + "\"}");
}

void subscribe(Peer& peer) {
  tell_chain(peer, "0x1");
  if (peer.receive().find(R"("eth_subscribe","params":["newHeads"])") != std::string::npos)
    peer.send(R"({"id":2,"result":"0xab"})");
}

std::string notification(const std::string& number, const std::string& subscription = "0xab") {
  return R"({"method":"eth_subscription","params":{"subscription":")" + subscription +
         R"(","result":{"number":")" + number + "\"}}}";
}

}  // namespace

TEST_CASE("each announced height is passed on, until the connection closes") {
  const Watched watched = watch([](Peer& peer) {
    subscribe(peer);
    for (const char* number : {"0x10", "0x11", "0xf"}) peer.send(notification(number));
  });
  CHECK(watched.heads == std::vector<BlockNumber>{16, 17, 15});
  CHECK_THAT(watched.refusal.message, Contains("closed"));
}

TEST_CASE("a subscription that stays silent is a timeout") {
  const auto stay_silent = [](Peer& peer) {
    subscribe(peer);
    peer.wait_for_end();
  };
  CHECK(watch(stay_silent, 50ms).refusal.kind == RefusalKind::timeout);
}

TEST_CASE("a socket on another chain is wrong") {
  const Refusal refusal = watch([](Peer& peer) { tell_chain(peer, "0x38"); }).refusal;
  CHECK(refusal.kind == RefusalKind::wrong);
  CHECK(refusal.message == "it is on chain 56, not 1");
}

TEST_CASE("garbage is no head") {
  const std::string garbage = GENERATE(std::string("<html>"), std::string("{}"), notification("soon"),
                                       notification("0x7fffffffffffffff"), notification("0x1", "0xcd"));
  const Watched watched = watch([&](Peer& peer) {
    subscribe(peer);
    peer.send(garbage);
  });
  CHECK(watched.heads.empty());
  CHECK_THAT(watched.refusal.message, Contains("malformed"));
}

TEST_CASE("a declined upgrade is classified, and its echo of the key is hidden") {
  const Refusal refusal = watch([](Peer& peer) {
                            peer.read_request();
                            peer.write("HTTP/1.1 401 No\r\n\r\ninvalid API key my-secret-key");
                          }).refusal;
  CHECK(refusal.kind == RefusalKind::auth);
  CHECK_THAT(refusal.message, Contains("invalid API key") && !Contains("my-secret-key"));
}
