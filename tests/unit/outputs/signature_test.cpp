#include <catch2/catch.hpp>

#include "webhooks/receiver.hpp"

using namespace ethidx::outputs;

TEST_CASE("a signature is that of the Standard Webhooks example, once for each secret") {
  const std::string key = key_in_secret("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").value();
  const Message message{0, "msg_p5jXN8AQM9LWM0D4loKWxJek", R"({"test": 2432232314})"};
  const std::string signature = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
  CHECK(signature_header({key}, message, 1614265330) == signature);
  CHECK(signature_header({key, key}, message, 1614265330) == signature + " " + signature);
}

TEST_CASE("a secret is 24 to 64 bytes of base64 after its prefix") {
  const std::string bytes_32(43, 'A');
  CHECK(key_in_secret("whsec_" + bytes_32 + "=") == std::string(32, '\0'));
  CHECK(key_in_secret("whsec_" + bytes_32) == std::string(32, '\0'));
  CHECK_FALSE(key_in_secret(bytes_32 + "="));
  CHECK_FALSE(key_in_secret("whsec_" + std::string(28, 'A')));
  CHECK_FALSE(key_in_secret("whsec_" + std::string(88, 'A')));
  CHECK_FALSE(key_in_secret("whsec_" + bytes_32 + "!"));
}
