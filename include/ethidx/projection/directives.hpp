#pragma once

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/parameter_index.hpp"

// What the comments `-- every:` and `-- call:` of a projection's file say. Mistakes throw Error.
namespace ethidx::projection {

/// When a file that has no event runs.
struct Schedule {
  enum class Unit { blocks, seconds, weeks, months };

  [[nodiscard]] bool is_by_time() const { return unit != Unit::blocks; }
  /// Numbers the periods in their order. Times are Unix seconds, and periods are those of UTC.
  [[nodiscard]] int64_t period_of(int64_t time) const;
  [[nodiscard]] int64_t start_of(int64_t period) const;

  Unit unit = Unit::blocks;
  int64_t count = 1;
};

/// Of `1 hour` or `100 blocks`.
Schedule parse_schedule(std::string_view text);

/// A value that a file's SQL gets in `event`.
struct Input {
  std::string name;
  std::string_view sql_type;
  std::optional<ValueKind> kind;  ///< Nothing for a time, which no call can take.
};

Input input_for(std::string name, ValueKind kind);

/// A call to a contract that is made for each run of a file.
struct ContractCall {
  /// An input, by its place among them, or else a constant that is spelled as a decoded value is.
  struct Operand {
    std::optional<size_t> input;
    std::string constant;
  };

  [[nodiscard]] Input result() const;

  std::string name;
  Operand target;
  abi::Declaration function;
  std::vector<Operand> arguments;
  std::vector<abi::Parameter> results;
};

/// Of `allowed = contract_address.allowance(address owner, address spender) returns (uint256)`.
ContractCall parse_contract_call(std::string_view text, std::span<const Input> inputs);

}  // namespace ethidx::projection
