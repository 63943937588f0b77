-- The time between blocks, as the last run found it in the newest headers.
ALTER TABLE chains ADD COLUMN block_time_ms bigint CHECK (block_time_ms > 0);

-- Only a blob transaction uses blob gas. OP chains put another figure, the data-availability footprint, in that
-- field of every receipt, and 0.1.0 stored it.
UPDATE transactions SET blob_gas_used = NULL WHERE type <> 3 AND blob_gas_used IS NOT NULL;

-- The events that older versions of the file had and the newest lacks. They go on decoding their logs.
ALTER TABLE abis ADD former_declaration_ids integer[] NOT NULL DEFAULT '{}';

-- The blocks of the streams that the ABI was given for. There it comes before other ABIs of the same contracts.
ALTER TABLE abi_scopes ADD blocks int8multirange NOT NULL DEFAULT '{}';
-- Its rows are updated now, which a publication allows only with a replica identity.
ALTER TABLE abi_scopes REPLICA IDENTITY FULL;

-- Declarations of one kind have the same topic and as many indexed parameters, so they compete for the same logs.
ALTER TABLE declarations ADD log_kind text GENERATED ALWAYS AS (
  topic || CASE WHEN anonymous THEN ' anonymous ' ELSE ' ' END
        || jsonb_array_length(jsonb_path_query_array(parameters, '$[*] ? (@.indexed == true)'))::text) STORED;

-- 0.1.0 forgot such events, but kept their declarations.
UPDATE abis a SET former_declaration_ids = ARRAY(
  SELECT max(id) FROM declarations
  WHERE origin = 'abi' AND source = a.name AND used
    AND log_kind NOT IN (SELECT log_kind FROM declarations WHERE id = ANY (a.declaration_ids))
  GROUP BY log_kind ORDER BY 1);

-- An announcement whose child is inside a struct of dynamic size also has "then". Its word is the struct's offset,
-- and "then" counts the words from there: to the child, or to the offset of the next struct on the way.
CREATE FUNCTION announced_word(data bytea, steps integer[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
DECLARE
  start bigint := 0;
  step  bigint;
  word  text;
BEGIN
  FOREACH step IN ARRAY steps LOOP
    IF word IS NOT NULL THEN
      IF NOT starts_with(word, repeat('0', 56)) THEN RETURN NULL; END IF;
      start := start + ('x' || right(word, 16))::bit(64)::bigint;
    END IF;
    IF start + 32 * (step + 1) > length(data) THEN RETURN NULL; END IF;
    word := encode(substring(data FROM (start + 32 * step + 1)::integer FOR 32), 'hex');
  END LOOP;
  RETURN '0x' || word;
END
$body$;

-- A division rounds its result to about 16 digits, and a multiplication never rounds.
DO $do$
BEGIN
  CREATE FUNCTION units(amount numeric, decimals integer) RETURNS numeric
  LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
  AS $body$ SELECT trim_scale(amount * ('1e' || (-decimals)::text)::numeric) $body$;
EXCEPTION WHEN duplicate_function THEN
  NULL;  -- The user's own function of that name stays, since their queries rely on it.
END
$do$;

-- Hosted databases grant each new table to the role of their keyless web API. Row security with no policy also
-- hides the rows from grants that come later, such as those that a restore applies again.
ALTER TABLE rpc_secrets ENABLE ROW LEVEL SECURITY;
DO $do$
DECLARE
  role_name text;
BEGIN
  FOR role_name IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
                   FROM pg_class, aclexplode(relacl) WHERE oid = 'rpc_secrets'::regclass AND grantee <> relowner LOOP
    EXECUTE format('REVOKE ALL ON rpc_secrets FROM %s CASCADE', role_name);
  END LOOP;
END
$do$;

-- These have no primary key, so PostgreSQL would refuse to update or delete their rows once they are published.
ALTER TABLE abi_revision REPLICA IDENTITY FULL;
ALTER TABLE database_identity REPLICA IDENTITY FULL;
ALTER TABLE projection_undo REPLICA IDENTITY FULL;

-- Keys in host names were stored unmasked, also in the messages that name an endpoint.
DO $do$
DECLARE
  host_key text;
BEGIN
  FOR host_key IN SELECT part FROM rpcs, string_to_table(substring(url FROM '://([^:/]+)'), '.') AS label,
                                   unnest(label || string_to_array(label, '-')) AS part
                  WHERE part ~ '[^-]{16}' OR length(part) >= 12 AND part ~ '(\d.*){3}'
                  GROUP BY part ORDER BY length(part) DESC LOOP
    UPDATE rpcs SET url = replace(url, host_key, '***'), name = replace(name, host_key, '***'),
                    state_reason = replace(state_reason, host_key, '***'), last_error = replace(last_error, host_key, '***');
    UPDATE chains SET follow_reason = replace(follow_reason, host_key, '***') WHERE strpos(follow_reason, host_key) > 0;
    UPDATE failures SET message = replace(message, host_key, '***') WHERE strpos(message, host_key) > 0;
    UPDATE dead_tasks SET error = replace(error, host_key, '***') WHERE strpos(error, host_key) > 0;
    UPDATE consumer_metrics SET error = replace(error, host_key, '***') WHERE strpos(error, host_key) > 0;
  END LOOP;
END
$do$;
