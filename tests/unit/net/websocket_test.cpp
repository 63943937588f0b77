#include "ethidx/net/websocket.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/errors.hpp"
#include "scripted_server.hpp"

using namespace ethidx;
using namespace ethidx::net;
using namespace ethidx::test;
using Catch::Contains;

namespace {

Instant patiently() {
  return Clock::now() + 60s;
}

HttpReply failure_of(const WebSocketOptions& options, Duration patience = 60s) {
  try {
    WebSocket(options, patiently(), {}).receive(Clock::now() + patience);
  } catch (const WebSocketError& error) {
    return error.reply();
  }
  throw std::logic_error("a message arrived");
}

void greet(Peer& peer) {
  peer.upgrade();
  peer.send("hello");
  peer.wait_for_end();
}

}  // namespace

TEST_CASE("the upgrade carries the path, the headers and the password") {
  const ScriptedServer server([](Peer& peer) { peer.send(peer.upgrade()); });
  WebSocket socket({"ws://ann:p%40ss@127.0.0.1:" + server.port() + "/v2/key?a=b#c", {"X-Key: a:b"}},
                   patiently(), {});
  const std::string request = socket.receive(patiently());
  CHECK(request.starts_with("GET /v2/key?a=b HTTP/1.1\r\n"));
  CHECK_THAT(request, Contains("Host: 127.0.0.1:" + server.port() + "\r\n"));
  CHECK_THAT(request, Contains("Authorization: Basic YW5uOnBAc3M=\r\n"));
  CHECK_THAT(request, Contains("X-Key: a:b\r\n"));
}

TEST_CASE("fragments are joined, and a ping between them is answered") {
  const ScriptedServer server([](Peer& peer) {
    peer.upgrade();
    peer.send(peer.receive(), Peer::first_part);
    peer.send("-pong", Peer::ping);
    peer.send(peer.receive(), Peer::last_part);
  });
  WebSocket socket({server.url()}, patiently(), {});
  socket.send("echo", patiently());
  CHECK(socket.receive(patiently()) == "echo-pong");
}

TEST_CASE("wss names the server, and takes only a trusted certificate for that name") {
  const Certificate right("localhost");
  SECTION("trusted") {
    const std::string long_text(60'000, 'x');
    const ScriptedServer server(
        [&](Peer& peer) {
          peer.upgrade();
          peer.send(peer.server_name());
          peer.send(long_text);
          peer.wait_for_end();
        },
        &right);
    WebSocket socket({.url = "wss://localhost:" + server.port(), .trusted_certificates = right.path()},
                     patiently(), {});
    CHECK(socket.receive(patiently()) == "localhost");
    CHECK(socket.receive(patiently()) == long_text);
  }
  SECTION("not trusted") {
    const ScriptedServer server(greet, &right);
    const HttpReply reply = failure_of({"wss://ann:secret@localhost:" + server.port() + "/secret"});
    CHECK(reply.failure == HttpFailure::unreachable);
    CHECK_THAT(reply.error, Contains("certificate") && !Contains("secret"));
  }
  SECTION("for another name") {
    const Certificate other("other.example");
    const ScriptedServer server(greet, &other);
    CHECK_THAT(
        failure_of({.url = "wss://localhost:" + server.port(), .trusted_certificates = other.path()}).error,
        Contains("does not match"));
  }
}

TEST_CASE("a message over the limit is refused") {
  const ScriptedServer server(greet);
  CHECK(failure_of({.url = server.url(), .max_message_bytes = 4}).failure == HttpFailure::too_large);
}

TEST_CASE("a declined upgrade gives its status and body") {
  const ScriptedServer server([](Peer& peer) {
    peer.read_request();
    peer.write("HTTP/1.1 401 No\r\nContent-Length: 6\r\n\r\nno key");
  });
  const HttpReply reply = failure_of({server.url()});
  CHECK(reply.status == 401);
  CHECK(reply.body == "no key");
}

TEST_CASE("a closed connection is a failure, with or without a closing frame") {
  const bool politely = GENERATE(true, false);
  const ScriptedServer server([&](Peer& peer) {
    peer.upgrade();
    if (!politely) return;
    peer.send("\x03\xe9", Peer::closing);
    peer.wait_for_end();
  });
  CHECK(failure_of({server.url()}).error ==
        std::string("the server closed the connection") + (politely ? " with code 1001" : ""));
}

TEST_CASE("pings do not put off the deadline") {
  const ScriptedServer server([](Peer& peer) {
    for (peer.upgrade(); !peer.ended(); peer.receive()) peer.send("", Peer::ping);
  });
  CHECK(failure_of({server.url()}, 50ms).failure == HttpFailure::timeout);
}

TEST_CASE("a stop ends the wait for the upgrade and for a message") {
  const bool upgrades = GENERATE(true, false);
  std::stop_source stop;
  const ScriptedServer server([&](Peer& peer) {
    upgrades ? peer.upgrade() : peer.read_request();
    std::this_thread::sleep_for(20ms);
    stop.request_stop();
    peer.wait_for_end();
  });
  const Instant deadline = patiently();
  CHECK_THROWS_AS(WebSocket({server.url()}, deadline, stop.get_token()).receive(deadline), Cancelled);
  CHECK(Clock::now() < deadline);
}

TEST_CASE("only a well-formed ws or wss URL is taken") {
  CHECK_FALSE(websocket_url_problem("WSS://node.example/key"));
  CHECK(websocket_url_problem("https://node.example"));
  CHECK(websocket_url_problem("ws://node.example:port"));
}
