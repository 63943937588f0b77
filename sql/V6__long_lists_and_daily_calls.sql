-- The values of each stream's lists, one a row. `list` is the name of the column of `streams`.
CREATE TABLE stream_values (
  stream_id integer NOT NULL REFERENCES streams ON DELETE CASCADE,
  list      text COLLATE "C" NOT NULL,
  value     text COLLATE "C" NOT NULL,
  PRIMARY KEY (stream_id, list, value)
);

CREATE FUNCTION values_of_stream(s streams) RETURNS TABLE (list text, value text) LANGUAGE sql IMMUTABLE AS $body$
  SELECT DISTINCT name, unnest(items)
  FROM (VALUES ('addresses', s.addresses), ('topics_0', s.topics_0), ('topics_1', s.topics_1),
               ('topics_2', s.topics_2), ('topics_3', s.topics_3)) AS lists (name, items)
$body$;

INSERT INTO stream_values SELECT id, list, value FROM streams, values_of_stream(streams);

-- A stream's filter never changes: an edit retires the stream and makes a new one.
CREATE FUNCTION store_stream_values() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO stream_values SELECT NEW.id, list, value FROM values_of_stream(NEW) ORDER BY 2, 3;
  RETURN NULL;
END
$body$;

CREATE TRIGGER store_values AFTER INSERT ON streams FOR EACH ROW EXECUTE FUNCTION store_stream_values();

CREATE FUNCTION stream_lists(stream integer, list_name text, wanted text) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT SET enable_seqscan = off AS $body$
BEGIN
  RETURN EXISTS (SELECT FROM stream_values
                 WHERE stream_id = stream AND list = list_name COLLATE "C" AND value = wanted COLLATE "C");
END
$body$;

-- As the operators @> and &&, which compare each value of one array with each of the other. These hash long ones.
CREATE FUNCTION list_contains(wide text[], narrow text[]) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
BEGIN
  IF wide = narrow THEN RETURN true; END IF;
  IF cardinality(narrow) > cardinality(wide) THEN RETURN false; END IF;
  RETURN NOT EXISTS (SELECT unnest(narrow) EXCEPT SELECT unnest(wide));
END
$body$;

CREATE FUNCTION lists_overlap(one text[], other text[]) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
BEGIN
  IF least(cardinality(one), cardinality(other)) < 32 THEN RETURN one && other; END IF;
  RETURN EXISTS (SELECT unnest(one) INTERSECT SELECT unnest(other));
END
$body$;

CREATE OR REPLACE VIEW stream_containment AS
SELECT o.id AS outer_id, i.id AS inner_id
FROM streams o JOIN streams i USING (chain_id)
WHERE o.id = i.id
   OR (o.addresses IS NULL OR CASE WHEN pg_column_size(i.addresses) < 1000 THEN o.addresses @> i.addresses
                                  ELSE list_contains(o.addresses, i.addresses) END)
  AND (o.factory_id IS NULL OR o.factory_id = i.factory_id)
  AND (o.topics_0 IS NULL OR CASE WHEN pg_column_size(i.topics_0) < 1000 THEN o.topics_0 @> i.topics_0
                                  ELSE list_contains(o.topics_0, i.topics_0) END)
  AND (o.topics_1 IS NULL OR CASE WHEN pg_column_size(i.topics_1) < 1000 THEN o.topics_1 @> i.topics_1
                                  ELSE list_contains(o.topics_1, i.topics_1) END)
  AND (o.topics_2 IS NULL OR CASE WHEN pg_column_size(i.topics_2) < 1000 THEN o.topics_2 @> i.topics_2
                                  ELSE list_contains(o.topics_2, i.topics_2) END)
  AND (o.topics_3 IS NULL OR CASE WHEN pg_column_size(i.topics_3) < 1000 THEN o.topics_3 @> i.topics_3
                                  ELSE list_contains(o.topics_3, i.topics_3) END)
  AND (o.move_types IS NULL OR o.move_types @> i.move_types)
  AND (o.move_addresses IS NULL OR o.move_addresses @> i.move_addresses)
  AND (o.handle_field IS NULL OR o.handle_address = i.handle_address
       AND o.handle_creation_number = i.handle_creation_number AND o.first_sequence_number <= i.first_sequence_number);

-- `calls_that_day` counts the calls of all processes on `calls_day`, by UTC.
ALTER TABLE rpcs ADD daily_calls bigint CHECK (daily_calls > 0),
                 ADD calls_day date,
                 ADD calls_that_day bigint NOT NULL DEFAULT 0;

CREATE TRIGGER notify_daily_calls AFTER UPDATE ON rpcs FOR EACH ROW
  WHEN (OLD.daily_calls IS DISTINCT FROM NEW.daily_calls
        OR NEW.daily_calls IS NOT NULL AND OLD.calls_that_day <> NEW.calls_that_day)
  EXECUTE FUNCTION notify_table_change();
