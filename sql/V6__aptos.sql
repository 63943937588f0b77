-- On Aptos the "blocks" of streams, coverage and tasks are ledger versions, for a handle too.

CREATE FUNCTION aptos_addr(pasted text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
DECLARE
  digits text := substring(lower(pasted) FROM '^\s*(?:0x)?([0-9a-f]{1,64})\s*$');
BEGIN
  IF digits IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%L is not an address of 1 to 64 hex digits', pasted);
  END IF;
  RETURN '0x' || lpad(digits, 64, '0');
END
$body$;

-- Gives every address in a Move type its 64 digits.
CREATE FUNCTION aptos_type(pasted text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $body$
  SELECT regexp_replace(regexp_replace(pasted, '\m0x([0-9a-f]{1,64})::', '0x' || repeat('0', 64) || '\1::', 'g'),
                        '\m0x0*([0-9a-f]{64})::', '0x\1::', 'g')
$body$;

-- A module event has the account 0x0, and 0 for both numbers.
CREATE TABLE aptos_events (
  chain_id         bigint NOT NULL,
  version          bigint NOT NULL,
  event_index      bigint NOT NULL,  -- among all the events of its transaction
  block_timestamp  timestamptz NOT NULL,
  creation_number  bigint NOT NULL,
  sequence_number  bigint NOT NULL,
  transaction_hash text COLLATE "C" NOT NULL,
  type             text COLLATE "C" NOT NULL,
  account_address  text COLLATE "C" NOT NULL,
  data             jsonb NOT NULL,
  PRIMARY KEY (chain_id, version, event_index)
);
CREATE INDEX aptos_events_handle ON aptos_events (account_address, creation_number, version, sequence_number);
-- A type with its arguments may be too long for a B-tree.
CREATE INDEX aptos_events_type ON aptos_events (split_part(type, '<', 1), version);
CREATE INDEX aptos_events_transaction ON aptos_events (transaction_hash);
CREATE INDEX aptos_events_time ON aptos_events (block_timestamp);

ALTER TABLE streams
  ADD COLUMN move_types             text[],  -- one without type arguments stands for all that have any
  ADD COLUMN move_addresses         text[],  -- where the type is declared
  ADD COLUMN handle_account         text,
  ADD COLUMN handle_struct          text,
  ADD COLUMN handle_field           text,
  ADD COLUMN handle_address         text,    -- these two are what its events carry
  ADD COLUMN handle_creation_number bigint,
  ADD COLUMN first_sequence_number  bigint;

CREATE FUNCTION aptos_stream_selects(s streams, e aptos_events) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
  SELECT e.chain_id = s.chain_id
     AND (s.move_types IS NULL OR e.type = ANY (s.move_types) OR split_part(e.type, '<', 1) = ANY (s.move_types))
     AND (s.move_addresses IS NULL OR split_part(e.type, ':', 1) = ANY (s.move_addresses))
     AND (s.handle_field IS NULL OR e.account_address = s.handle_address
          AND e.creation_number = s.handle_creation_number AND e.sequence_number >= s.first_sequence_number)
$body$;

CREATE VIEW aptos_stream_events AS
SELECT s.id AS stream_id, e.* FROM streams s JOIN aptos_events e ON aptos_stream_selects(s, e);

CREATE OR REPLACE VIEW stream_containment AS
SELECT o.id AS outer_id, i.id AS inner_id
FROM streams o JOIN streams i USING (chain_id)
WHERE o.id = i.id
   OR (o.addresses IS NULL OR o.addresses @> i.addresses)
  AND (o.factory_id IS NULL OR o.factory_id = i.factory_id)
  AND (o.topics_0 IS NULL OR o.topics_0 @> i.topics_0)
  AND (o.topics_1 IS NULL OR o.topics_1 @> i.topics_1)
  AND (o.topics_2 IS NULL OR o.topics_2 @> i.topics_2)
  AND (o.topics_3 IS NULL OR o.topics_3 @> i.topics_3)
  AND (o.move_types IS NULL OR o.move_types @> i.move_types)
  AND (o.move_addresses IS NULL OR o.move_addresses @> i.move_addresses)
  AND (o.handle_field IS NULL OR o.handle_address = i.handle_address
       AND o.handle_creation_number = i.handle_creation_number AND o.first_sequence_number <= i.first_sequence_number);
