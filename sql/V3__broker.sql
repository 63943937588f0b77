-- Planned tasks carry it, so that a worker knows those of another database on the same queues.
CREATE TABLE database_identity (id uuid NOT NULL);
INSERT INTO database_identity VALUES (gen_random_uuid());

-- The processes that take tasks from RabbitMQ. The broker does not tell which tasks they hold, and a planner
-- must not take those for lost.
CREATE TABLE worker_processes (
  name     text NOT NULL,     -- host and process id
  chain_id bigint NOT NULL REFERENCES chains,
  threads  integer NOT NULL,  -- 0 while it can reach no endpoint
  storing  boolean NOT NULL,  -- rows are waiting for their commit
  in_hand  jsonb NOT NULL,    -- [{chain_id, stream, task, from_block, to_block}]
  seen_at  timestamptz NOT NULL,
  PRIMARY KEY (name, chain_id)
);

CREATE VIEW live_worker_processes AS SELECT * FROM worker_processes WHERE seen_at > now() - interval '5 s';

-- False for `ethidx worker`.
ALTER TABLE system_metrics ADD COLUMN plans boolean NOT NULL DEFAULT true;

-- The host that last named it, and the same again if it is on loopback and so serves no other.
ALTER TABLE rpcs ADD COLUMN named_on text;
ALTER TABLE rpcs ADD COLUMN only_on text
  GENERATED ALWAYS AS (CASE WHEN url ~* '://(localhost|127(\.\d+){3}|\[::1\])(:|/|$)' THEN named_on END) STORED;
