// The parts of src/api/openapi.json that the dashboard reads. Times are ISO 8601 text.

export type Level = "checked" | "bloom" | "receipts";
export type TaskCode = "events" | "transactions" | "blocks" | "traces";

export interface Blocks {
  from_block: number;
  to_block: number;
}

export interface Progress {
  wanted_blocks: number;
  covered_blocks: number;
  missing_blocks: number;
  /** All that live runs want. */
  run_blocks: number;
  done_blocks: number;
  /** What live runs will still fetch, with the stored blocks that they raise to a higher level. */
  queued_blocks: number;
  /** Missing, and no live run will fetch them. */
  gap_blocks: number;
  blocks_per_second: number;
  seconds_left: number | null;
  lag_blocks: number | null;
}

export type Trust = "proved" | "confirmed" | "unconfirmed";

export interface Stream extends Blocks, Progress {
  stream_id: number;
  name: string;
  task: TaskCode;
  gap_count: number;
  verification: Record<Level, number>;
  trust: Record<Trust, number>;
  rows_per_second: number;
}

export interface Run {
  id: number;
  chain_id: number;
  status: "running" | "completed" | "incomplete" | "interrupted" | "failed";
  blocks: number;
  events: number;
  failed_workers: number;
  blocks_per_second: number;
  started_at: string;
  ended_at: string | null;
  duration_seconds: number;
}

export interface Webhook {
  name: string;
  view: string;
  receiver: string;
  state: "current" | "sending" | "waiting" | "blocked" | "failing" | "stopped";
  reason: string | null;
  applied_block: number;
  lag_blocks: number;
  pending: number;
  delivered: number;
  failing_since: string | null;
}

export interface Removed {
  stream: string;
  task: string;
  ranges: { from_block: number; to_block: number }[];
}

export interface Projection {
  name: string;
  state: "current" | "applying" | "waiting" | "blocked" | "failed";
  reason: string | null;
  rebuilding: boolean;
  applied_block: number;
  lag_blocks: number;
  cursors: { stream: string }[];
}

export interface Chain extends Progress {
  kind: "evm" | "aptos";
  chain_id: number;
  name: string;
  state: "backfilling" | "following" | "stalled" | "forked" | "idle";
  reason: string | null;
  following: boolean;
  head_block: number | null;
  finalized_block: number | null;
  head_seen_at: string | null;
  events_per_second: number;
  workers: { active: number; failed: number; completed: number };
  endpoints: { total: number; active: number; ready: number; quarantined: number };
  dead_tasks: number;
  live_runs: number;
  last_run: Run | null;
  streams: Stream[];
  projections: Projection[];
  webhooks: Webhook[];
  archive: { folder: string; last_block: number | null; error: string | null } | null;
  removed: Removed[];
}

export interface Status {
  version: string;
  schema: string;
  now: string;
  chains: Chain[];
}

export type Segment = Blocks & Record<Level | "missing", number>;

export interface StreamCoverage extends Blocks {
  stream_id: number;
  task: TaskCode;
  segments: Segment[];
  gaps: Blocks[];
  gap_count: number;
}

export interface Point {
  time: string;
  blocks_per_second: number;
  events_per_second: number;
  calls_per_second: number;
  latency_ms: number | null;
  errors: number;
}

export interface History {
  from: string;
  to: string;
  step_seconds: number;
  points: Point[];
  runs: Run[];
}

export interface Execution {
  run_id: number;
  execution: number;
  merged: number;
  chain_id: number;
  worker: string;
  rpc_id: number | null;
  endpoint: string | null;
  status: "processing" | "completed" | "failed";
  blocks: number;
  events: number;
  retries: number;
  started_at: string;
  ended_at: string | null;
  duration_seconds: number;
  error: string | null;
}

export interface ErrorGroup {
  cause: string;
  count: number;
  last_at: string;
  message: string;
  endpoints: { rpc_id: number | null; name: string | null; count: number }[];
}

export interface Failure {
  chain_id: number;
  id: number;
  rpc_id: number | null;
  endpoint: string | null;
  cause: string;
  message: string;
  count: number;
  failed_at: string;
}

export interface Endpoint {
  id: number;
  chain_id: number;
  name: string;
  url: string;
  active: boolean;
  origin: "api" | "file" | "flag";
  state: "probing" | "ready" | "resting" | "set aside" | "quarantined" | "off" | "unused";
  state_reason: string | null;
  faulty_since: string | null;
  slots: number;
  daily_calls: number | null;
  earliest_block: number | null;
  latency_ms: number | null;
  calls: number;
  blocks: number;
  errors: number;
  lies: number;
  share: number;
  workers: number;
  last_error: string | null;
  limits: Record<"range" | "results" | "batch" | "filter_size" | "rate", number | null>;
}

export interface DeadTask extends Blocks {
  id: number;
  chain_id: number;
  stream_id: number;
  stream: string;
  task: TaskCode;
  attempts: number;
  error: string;
  requeued: boolean;
  run_alive: boolean;
  created_at: string;
}

export interface Parameter {
  name: string | null;
  type: string;
  indexed: boolean;
  value: string | null;
  truncated: boolean;
}

export interface StoredEvent {
  block_number: number;
  transaction_index: number;
  log_index: number;
  block_timestamp: string;
  block_hash: string;
  transaction_hash: string;
  contract_address: string;
  event_signature: string | null;
  event_name: string | null;
  decoding: "abi" | "verified" | "known" | "inferred" | "guessed" | "none";
  declaration: { text: string; source: string } | null;
  parameters: Parameter[];
  topics: string[];
  data: string;
  data_bytes: number;
}

export interface AptosEvent {
  version: number;
  event_index: number;
  block_timestamp: string;
  transaction_hash: string;
  type: string;
  account_address: string;
  creation_number: number;
  sequence_number: number;
  data: Record<string, unknown> | null;
  data_bytes: number;
}

export interface SqlColumn {
  name: string;
  type: string;
}

export interface Relation {
  name: string;
  schema: string;
  kind: "projection" | "view" | "data";
  key: string[];
  columns: SqlColumn[];
}

/** What a GET of each route under /api gives. */
export interface Replies {
  status: Status;
  coverage: { streams: StreamCoverage[] };
  history: History;
  workers: { total: number; executions: Execution[] };
  errors: { groups: ErrorGroup[]; log: Failure[]; next: number | null };
  rpcs: Endpoint[];
  "dead-tasks": { total: number; tasks: DeadTask[] };
  events: { events: StoredEvent[] | AptosEvent[]; next: string | null; note: string | null };
  tables: { rows: Relation[] };
}
