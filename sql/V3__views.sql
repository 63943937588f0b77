-- Declarations of one shape give a log the same parameters, whatever they call them.
ALTER TABLE declarations
  ADD COLUMN shape text GENERATED ALWAYS AS (
    topic || CASE WHEN anonymous THEN ' anonymous ' ELSE ' ' END
          || jsonb_path_query_array(parameters, '$[*].indexed')::text) STORED,
  ADD COLUMN used boolean NOT NULL DEFAULT false;  -- it has decoded a log
CREATE INDEX declarations_shape ON declarations USING hash (shape);

-- The event that each typed view shows. A row outlasts its view, so that no other event gets the name.
CREATE TABLE view_names (
  name           text PRIMARY KEY,
  declaration_id integer NOT NULL REFERENCES declarations
);

-- The parameters that get an index on every partition of their chain.
CREATE TABLE parameter_indexes (
  id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id   bigint NOT NULL REFERENCES chains,
  topic      text COLLATE "C" NOT NULL,
  event_name text NOT NULL,
  anonymous  boolean NOT NULL,
  position   integer NOT NULL CHECK (position > 0),
  kind       text NOT NULL CHECK (kind IN ('number', 'boolean', 'word', 'text')),
  UNIQUE (chain_id, topic, anonymous, position, kind)
);
