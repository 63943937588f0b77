#pragma once

#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/refusal.hpp"
#include "target.hpp"

namespace ethidx::fuzz {

inline const std::string api_key = "k3yk3yk3yk3yk3yk3yk3yk3y";
inline const EndpointConfig endpoint{.name = "node", .url = "http://127.0.0.1:1/v2/" + api_key};

inline void check_refusal(const Refusal& refusal) {
  expect(is_storable(refusal.message), "a refusal can be stored");
  expect(refusal.message.find(api_key) == std::string::npos, "a refusal hides the key");
  expect(refusal.limit.value_or(1) > 0, "a stated limit allows something");
  expect(refusal.wait.value_or(Duration{}) >= Duration{}, "a wait is not negative");
}

void may_refuse(const auto& step) {
  try {
    step();
  } catch (const Refused& refused) {
    check_refusal(refused.refusal());
  }
}

}  // namespace ethidx::fuzz
