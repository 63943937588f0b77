#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

namespace ethidx {

/// The name by which `--tasks`, messages and the column `task` mean a dataset. The dataset itself is found
/// with `store::dataset_of`. It is cheap to copy.
class TaskCode {
 public:
  static constexpr size_t longest = 23;
  // Code outside their datasets has to name these two: projections read events, and transactions are joined
  // with them.
  static const TaskCode events;
  static const TaskCode transactions;

  constexpr explicit TaskCode(std::string_view name) {
    std::copy_n(name.begin(), std::min(name.size(), longest), name_.begin());
  }

  friend std::string to_string(TaskCode code) { return code.name_.data(); }
  auto operator<=>(const TaskCode&) const = default;  // NOLINT(modernize-use-nullptr): a false report

 private:
  std::array<char, longest + 1> name_{};
};

inline constexpr TaskCode TaskCode::events{"events"};
inline constexpr TaskCode TaskCode::transactions{"transactions"};

/// Nothing if no dataset could have that name.
inline std::optional<TaskCode> parse_task_code(std::string_view name) {
  const bool is_word = !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == name.npos;
  return is_word && name.size() <= TaskCode::longest ? std::optional(TaskCode(name)) : std::nullopt;
}

}  // namespace ethidx
