#pragma once

#include "chosen_rows.hpp"

namespace ethidx::datasets {

const ChosenTable& withdrawals_table();

void add_withdrawal(ChosenRows& rows, ChainId chain_id, const Withdrawal& withdrawal);
std::vector<Withdrawal> stored_withdrawals(pg::Connection& db, const Stream& stream, const RangeSet& blocks);
void remove_withdrawals(pg::Connection& db, ChainId chain_id, BlockRange blocks);

}  // namespace ethidx::datasets
