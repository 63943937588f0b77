-- The time between blocks, as the last run found it in the newest headers.
ALTER TABLE chains ADD COLUMN block_time_ms bigint CHECK (block_time_ms > 0);

-- Only a blob transaction uses blob gas. OP chains put another figure, the data-availability footprint, in that
-- field of every receipt, and 0.1.0 stored it.
UPDATE transactions SET blob_gas_used = NULL WHERE type <> 3 AND blob_gas_used IS NOT NULL;
