-- A follower renews followed_at every second.
CREATE FUNCTION follower_is_alive(chain chains) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE AS $body$
  SELECT coalesce(chain.follow_state IN ('following', 'stalled') AND chain.followed_at > now() - interval '15 s', false)
$body$;

-- Tells running processes that a table has changed, so that they need not poll it. The payload is the table, the
-- row's chain_id or else *, and the schema.
CREATE FUNCTION notify_table_change() RETURNS trigger LANGUAGE plpgsql AS $body$
DECLARE
  chain text := '*';
BEGIN
  IF TG_LEVEL = 'ROW' THEN chain := coalesce(NEW.chain_id, OLD.chain_id); END IF;
  PERFORM pg_notify('ethidx_tables', concat_ws(' ', TG_TABLE_NAME, chain, TG_TABLE_SCHEMA));
  RETURN NULL;
END $body$;

DO $do$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{changes, coverage, dead_tasks, decode_backlog, factories, leases, parameter_indexes,
                          suspect_ranges}'::text[] LOOP
    EXECUTE format('CREATE TRIGGER notify AFTER INSERT OR UPDATE OR DELETE ON %I
                    FOR EACH ROW EXECUTE FUNCTION notify_table_change()', name);
  END LOOP;
  FOREACH name IN ARRAY '{abi_revision, declarations, rpc_secrets, signatures}'::text[] LOOP
    EXECUTE format('CREATE TRIGGER notify AFTER INSERT OR UPDATE OR DELETE ON %I
                    FOR EACH STATEMENT EXECUTE FUNCTION notify_table_change()', name);
  END LOOP;
END $do$;

-- Its counters change all the time, and are no news.
CREATE TRIGGER notify AFTER INSERT OR DELETE ON rpcs FOR EACH ROW EXECUTE FUNCTION notify_table_change();
CREATE TRIGGER notify_update AFTER UPDATE ON rpcs FOR EACH ROW
  WHEN ((OLD.name, OLD.active, OLD.added, OLD.named_on, OLD.slots, OLD.rate, OLD.lies, OLD.doubted_up_to,
         OLD.state = 'quarantined', OLD.quarantined_at, OLD.max_range, OLD.max_results, OLD.max_batch,
         OLD.max_filter_size, OLD.max_rate)
        IS DISTINCT FROM
        (NEW.name, NEW.active, NEW.added, NEW.named_on, NEW.slots, NEW.rate, NEW.lies, NEW.doubted_up_to,
         NEW.state = 'quarantined', NEW.quarantined_at, NEW.max_range, NEW.max_results, NEW.max_batch,
         NEW.max_filter_size, NEW.max_rate))
  EXECUTE FUNCTION notify_table_change();
