#include "contracts/explorers/replies.hpp"
#include "ethidx/projection/directives.hpp"
#include "target.hpp"

namespace ethidx::fuzz {

void try_input(std::string_view input) {
  for (const long status : {200, 404, 429}) {
    const net::HttpReply reply{.status = status, .body = std::string(input)};
    for (const auto read : {contracts::read_sourcify, contracts::read_etherscan})
      expect(is_storable(read(reply, Address{1}).contract.name),
             "an explorer's name for a contract can be stored");
  }

  if (const auto schedule = unless_rejected<Error>([&] { return projection::parse_schedule(input); })) {
    constexpr int64_t moment = 1'700'000'000;
    const int64_t period = schedule->period_of(moment);
    expect(schedule->start_of(period) <= moment && moment < schedule->start_of(period + 1),
           "a period holds its moments");
  }
  const std::array inputs{projection::input_for("contract_address", ValueKind::word),
                          projection::input_for("owner", ValueKind::word),
                          projection::input_for("value", ValueKind::number)};
  if (const auto call =
          unless_rejected<Error>([&] { return projection::parse_contract_call(input, inputs); }))
    expect(call->arguments.size() == call->function.parameters.size(),
           "a call has a value for each parameter");
}

}  // namespace ethidx::fuzz
