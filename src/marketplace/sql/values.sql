-- What the expressions of a mapping are made of.

-- A field of a Move struct, looking through each Option and Object. An empty Option is null, but a field that does not
-- exist is an error: nothing else would tell of a mistyped name.
CREATE FUNCTION move_field(data jsonb, path text[]) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  step text;
BEGIN
  FOREACH step IN ARRAY path || NULL::text LOOP
    WHILE jsonb_typeof(data -> 'vec') = 'array' AND step IS DISTINCT FROM 'vec' LOOP
      data := data -> 'vec' -> 0;
    END LOOP;
    EXIT WHEN step IS NULL OR data IS NULL;
    IF jsonb_typeof(data) = 'array' AND step ~ '^\d+$' OR jsonb_typeof(data) = 'object' AND data ? step THEN
      data := data #> ARRAY[step];
    ELSE
      RAISE 'the mapping reads %, but there is no % in %', array_to_string(path, '.'), step, left(data::text, 300);
    END IF;
  END LOOP;
  IF jsonb_typeof(data -> 'inner') = 'string' THEN
    RETURN aptos_addr(data ->> 'inner');
  ELSIF jsonb_typeof(data) IN ('object', 'array') THEN
    RAISE 'the mapping reads %, which is not one value but %', array_to_string(path, '.'), left(data::text, 300);
  END IF;
  RETURN data #>> '{}';
END $$;

-- Bytes that are no text stay in hex. NULs at the end are the padding of a bytes32.
CREATE FUNCTION hex_as_text(hex text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  spaced text := regexp_replace(substr(hex, 3), '..', '\& ', 'g');
BEGIN
  RETURN convert_from(decode(replace(regexp_replace(spaced, '(00 )+$', ''), '00 ', 'efbfbd'), 'hex'), 'UTF8');
EXCEPTION WHEN character_not_in_repertoire THEN
  RETURN hex;
END $$;

-- So that no two lists of parts are joined to the same text.
CREATE FUNCTION key_part(part text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(replace(part, E'\\', E'\\\\'), '/', E'\\/');

-- Anyone may name a token, and an index refuses long entries.
CREATE FUNCTION indexable(value text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  RETURN CASE WHEN octet_length(value) <= 1000 THEN value ELSE '0x' || encode(sha256(convert_to(value, 'UTF8')), 'hex') END;
END $$;

-- Contracts say "never" with 0 or with their largest number. It is not null here, which would mean "not said".
CREATE FUNCTION deadline(start timestamptz, seconds numeric) RETURNS timestamptz LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN CASE WHEN seconds > 0 AND seconds < 253402300800 THEN start + make_interval(secs => seconds) ELSE 'infinity' END;
END $$;
