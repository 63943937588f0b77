#pragma once

#include "ethidx/model/decoding.hpp"
#include "ethidx/pg/copy_buffer.hpp"

namespace ethidx::store {

constexpr size_t param_columns = 20;
constexpr int16_t decoded_column_count = param_columns + 4;

/// The columns of `events` that decoding fills, joined by commas, each after `prefix`.
std::string decoded_columns(std::string_view prefix = "");
/// Appends the values of those columns.
void add_decoded(pg::CopyBuffer& row, const DecodedLog& log);

}  // namespace ethidx::store
