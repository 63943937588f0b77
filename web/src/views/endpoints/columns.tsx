import type { JSX } from "preact";
import type { Endpoint } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { Meter } from "../../parts/layout";
import type { Column } from "../../parts/table";
import { Time } from "../../parts/time";
import { linkTo } from "../../state/place";
import { count, counted, milliseconds, percent, rough } from "../../text/numbers";
import { failsOften, isSocket } from "./faults";

function reasonOf(endpoint: Endpoint): string | null {
  const { state, state_reason, workers, last_error } = endpoint;
  if (!state_reason && failsOften(endpoint)) return last_error;
  if (isSocket(endpoint) && state === "ready") return "Announces new heads";
  if (isSocket(endpoint) && state === "set aside") return last_error ?? state_reason;
  if (state === "unused") return "No live run has it";
  if (state === "ready") return state_reason ?? (workers ? `Last used by ${counted(workers, "worker")}` : null);
  return state === "off" ? state_reason : (state_reason ?? last_error);
}

function Limits({ endpoint: { limits, earliest_block } }: { endpoint: Endpoint }): JSX.Element {
  const learned = [
    limits.range && `${counted(limits.range, "block")} a request`,
    limits.results && `${counted(limits.results, "log")} a reply`,
    limits.batch && `${counted(limits.batch, "call")} a batch`,
    limits.filter_size && `${counted(limits.filter_size, "value")} a filter`,
    limits.rate && `${rough(limits.rate)} calls a second`,
    earliest_block && earliest_block > 1 && `from block ${count(earliest_block)}`,
  ].filter(Boolean);
  if (learned.length === 0) return <span class="muted none">None met</span>;
  return (
    <ul class="tags">
      {learned.map((limit) => (
        <li key={limit}>{limit}</li>
      ))}
    </ul>
  );
}

export const Share = ({ endpoint: { share } }: { endpoint: Endpoint }): JSX.Element => (
  <span class="share">
    <Meter fraction={share} />
    {percent(share, 1)}
  </span>
);

/** The columns that only show. */
export const FIGURES: Column<Endpoint>[] = [
  {
    title: "State",
    kind: "text",
    cell: (endpoint) => (
      <>
        <StateBadge state={endpoint.state} />
        {endpoint.faulty_since && (
          <small>
            At fault since <Time at={endpoint.faulty_since} />
          </small>
        )}
        <small>{reasonOf(endpoint)}</small>
      </>
    ),
  },
  {
    title: "Share",
    kind: "number",
    cell: (endpoint) => (
      <>
        <Share endpoint={endpoint} />
        <small>{counted(endpoint.blocks, "block")}</small>
      </>
    ),
  },
  { title: "Latency", kind: "number", cell: (endpoint) => milliseconds(endpoint.latency_ms) },
  {
    title: "Errors",
    kind: "number",
    cell: (endpoint) => (
      <>
        <a
          href={linkTo("errors", { rpc: endpoint.id })}
          class={failsOften(endpoint) ? "alarm" : undefined}
          title={endpoint.last_error ?? undefined}
          aria-label={`${counted(endpoint.errors, "error")} of ${endpoint.name}`}
        >
          {count(endpoint.errors)}
        </a>
        <small>in {counted(endpoint.calls, "call")}</small>
      </>
    ),
  },
  {
    title: "Lies",
    kind: "number",
    cell: ({ lies }) => <span class={lies ? "alarm" : undefined}>{count(lies)}</span>,
  },
  { title: "Learned limits", kind: "text", cell: (endpoint) => <Limits endpoint={endpoint} /> },
];
