-- event: {event}
-- This runs once for each such event, in chain order. An edit rebuilds the table from the stored events.
-- It can use {columns}.
INSERT INTO {table} VALUES (event.contract_address, date_trunc('hour', event.block_timestamp), 1, event.block_number)
ON CONFLICT (contract, hour) DO UPDATE SET events = {table}.events + 1, last_block = excluded.last_block;
