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
