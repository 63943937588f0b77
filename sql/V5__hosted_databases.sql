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
ALTER TABLE abi_scopes REPLICA IDENTITY FULL;
ALTER TABLE database_identity REPLICA IDENTITY FULL;
ALTER TABLE projection_rewinds REPLICA IDENTITY FULL;
ALTER TABLE projection_undo REPLICA IDENTITY FULL;

-- Keys in host names were stored unmasked, also in the messages that name an endpoint.
DO $do$
DECLARE
  host_key text;
BEGIN
  FOR host_key IN SELECT DISTINCT label FROM rpcs, string_to_table(substring(url FROM '://([^:/]+)'), '.') AS label
                  WHERE label ~ '[^-]{16}' OR length(label) >= 12 AND label ~ '(\d.*){3}' LOOP
    UPDATE rpcs SET url = replace(url, host_key, '***'), name = replace(name, host_key, '***'),
                    state_reason = replace(state_reason, host_key, '***'), last_error = replace(last_error, host_key, '***');
    UPDATE chains SET follow_reason = replace(follow_reason, host_key, '***') WHERE strpos(follow_reason, host_key) > 0;
    UPDATE failures SET message = replace(message, host_key, '***') WHERE strpos(message, host_key) > 0;
    UPDATE dead_tasks SET error = replace(error, host_key, '***') WHERE strpos(error, host_key) > 0;
    UPDATE consumer_metrics SET error = replace(error, host_key, '***') WHERE strpos(error, host_key) > 0;
  END LOOP;
END
$do$;
