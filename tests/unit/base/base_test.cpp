#include <catch2/catch.hpp>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/shared_set.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/threads.hpp"

using namespace ethidx;

TEST_CASE("keccak256 uses the original padding") {
  CHECK(to_hex(keccak256("")) == "0xc5d2460186f7233c927e7db2dcc703c0e500b653ca82273b7bfad8045d85a470");
}

TEST_CASE("inputs that are hashed together get their own hashes, at every length and count") {
  Bytes bytes(700);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(i * i + 7);
  std::vector<ByteView> inputs;
  std::vector<Hash32> expected;
  for (size_t i = 0; i <= 600; ++i) {
    if (i < 20 || i == 600) REQUIRE(keccak256_each(inputs) == expected);
    inputs.push_back(ByteView(bytes).subspan(i % 100, i * 137 % 600));
    expected.push_back(keccak256(inputs.back()));
  }
}

TEST_CASE("hex is read in either case, and only if every digit is one") {
  CHECK(parse_hex("0x00aBFf") == Bytes{0x00, 0xab, 0xff});
  CHECK(parse_hex("0x") == Bytes{});
  for (const char* text : {"", "00", "0x0", "0x0g", "0xg0", "0x 0"}) CHECK_FALSE(parse_hex(text));
}

TEST_CASE("a quantity must fit a bigint") {
  CHECK(parse_quantity("0xfffffffc") == 4'294'967'292);
  CHECK(parse_quantity("0x7fffffffffffffff") == INT64_MAX);
  for (const char* text : {"0x8000000000000000", "0x", "0x-1", "12"}) CHECK_FALSE(parse_quantity(text));
}

TEST_CASE("NUL and invalid UTF-8 become U+FFFD, and what follows them is kept") {
  const auto cleaned = [](std::string_view bytes) {
    std::string text;
    append_clean_utf8(text, bytes);
    return text;
  };
  CHECK(cleaned(std::string_view("a\0b", 3)) == "a\uFFFDb");
  CHECK(cleaned("\xe2\x82z") == "\uFFFDz");
  CHECK(cleaned("\xf0\xc3\xb1") == "\uFFFDñ");
  CHECK(cleaned("contraseña \U0001F511") == "contraseña \U0001F511");
}

TEST_CASE("foreign text becomes one line without control characters") {
  CHECK(printable(" a\r\n\tb\x1b[2J ") == "a b [2J");
  CHECK(printable("abcdef", 3) == "abc...");
}

TEST_CASE("a list has commas, and \"and\" before its last item") {
  CHECK(listed({}).empty());
  CHECK(listed({"a"}) == "a");
  CHECK(listed({"a", "b"}) == "a and b");
  CHECK(listed({"a", "b", "c"}) == "a, b and c");
}

TEST_CASE("every kind of line end counts as one") {
  CHECK(lines_of("a\r\n\r\n b \rc\n") == std::vector<std::string_view>{"a", "", "b", "c"});
}

TEST_CASE("a masked URL keeps only its scheme, host and port") {
  CHECK(mask_url("https://user:pass@node.example:8545/v2/KEY?k=1") == "https://node.example:8545/***");
  CHECK(mask_url("https://node.example?key=1") == "https://node.example/***");
  CHECK(mask_url("http://127.0.0.1:8545/") == "http://127.0.0.1:8545");
}

TEST_CASE("a key in a host name is masked, and an ordinary name is not") {
  CHECK(mask_url("https://0123456789abcdef0123456789abcdef.eth.example/") == "https://***.eth.example");
  CHECK(url_host("wss://node.1b4e28ba-2fa1-11d2-883f-0016d3cca427.example:8546/x") ==
        "node.***.example:8546");
  CHECK(redact("no project qwertyuiopasdfghjk", "https://QwertyUiopAsdfGhjk.example") == "no project ***");
  CHECK(redact("no project 5f0c1e7a9b3d4c28", "https://eth-5f0c1e7a9b3d4c28.example") == "no project ***");
  for (const std::string host : {"arbitrum-sepolia-rpc.example.com", "bsc-dataseed1.example.org",
                                 "192.168.100.200:8545", "[::1]:8545"})
    CHECK(url_host("http://" + host) == host);
}

TEST_CASE("keys that a server echoes are hidden") {
  const std::string echo = "bad key PATHSECRET or QUERYSECRET or HEADERSECRET or PASSSECRET on v2";
  CHECK(redact(echo, "https://u:PASSSECRET@node.example/v2/PATHSECRET?key=QUERYSECRET",
               {"Authorization: Bearer HEADERSECRET"}) == "bad key *** or *** or *** or *** on v2");
}

TEST_CASE("a thread's failure stops its group and is thrown to the owner") {
  StopGroup group({});
  std::jthread waiter = group.spawn([](const std::stop_token& stop) { sleep_for(1h, stop); });
  const std::jthread failing =
      group.spawn([](const std::stop_token& /*stop*/) { throw Error("disk on fire"); });
  waiter.join();
  CHECK_THROWS_WITH(group.check(), "disk on fire");
}

TEST_CASE("copies of a shared set have the same values until one is changed") {
  SharedSet<int> first{1, 2};
  SharedSet<int> second = first;
  CHECK(&first.values() == &second.values());
  first.insert(3);
  second.insert(4);
  CHECK(first.values() == std::set{1, 2, 3});
  CHECK(second.values() == std::set{1, 2, 4});
}
