import type { JSX } from "preact";
import type { Query } from "../../api/client";
import { usePoll } from "../../api/poll";
import type { ErrorGroup, Failure, Replies } from "../../api/types";
import { ChainLabel } from "../../parts/chain-label";
import { Narrowing } from "../../parts/controls";
import { Card, PageHead } from "../../parts/layout";
import { CursorPager } from "../../parts/pager";
import { Empty, Loaded } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { linkWith, usePlace } from "../../state/place";
import { count, NOTHING } from "../../text/numbers";
import { capitalised } from "../../text/words";
import { type Namer, useEndpointNames } from "../endpoints/names";
import { DeadTasks } from "./dead-tasks";

const PAGE_SIZE = 25;
const ENDPOINTS_SHOWN = 3;

/** The API calls whatever has no cause of its own "failed". */
const titleOf = (cause: string): string => (cause === "failed" ? "Other error" : capitalised(cause));

/** The cause has a column of its own. */
const messageOf = ({ cause, message }: ErrorGroup | Failure): string => message.replace(`${cause}: `, "");

/** The first page of the log, narrowed otherwise. */
const narrowedTo = (changes: Query): string => linkWith({ ...changes, before: undefined, trail: undefined });

const endpointLink = (id: number | null, name?: string): JSX.Element | undefined =>
  id === null ? undefined : <a href={narrowedTo({ rpc: id })}>{name ?? `#${id}`}</a>;

const groupColumns = (nameOf: Namer): Column<ErrorGroup>[] => [
  {
    title: "Cause",
    kind: "lead",
    cell: ({ cause }) => <a href={narrowedTo({ cause })}>{titleOf(cause)}</a>,
  },
  { title: "Failures", kind: "number", cell: (group) => <strong>{count(group.count)}</strong> },
  {
    title: "Endpoints",
    kind: "text",
    cell: ({ endpoints }) => (
      <ul class="tags">
        {endpoints.slice(0, ENDPOINTS_SHOWN).map((endpoint) => (
          <li key={endpoint.rpc_id}>
            {endpointLink(endpoint.rpc_id, nameOf(endpoint.rpc_id, endpoint.name)) ?? "no endpoint"}{" "}
            <span class="muted">×{count(endpoint.count)}</span>
          </li>
        ))}
        {endpoints.length > ENDPOINTS_SHOWN && <li>{endpoints.length - ENDPOINTS_SHOWN} more</li>}
      </ul>
    ),
  },
  { title: "Newest message", kind: "text", cell: messageOf },
  { title: "Last seen", kind: "number", cell: (group) => <Time at={group.last_at} relative /> },
];

const logColumns = (nameOf: Namer): Column<Failure>[] => [
  {
    title: "Cause",
    kind: "lead",
    cell: (failure) => (
      <>
        <strong>{titleOf(failure.cause)}</strong>
        {failure.count > 1 && <span class="muted"> ×{count(failure.count)}</span>}
      </>
    ),
  },
  {
    title: "Endpoint",
    cell: ({ rpc_id, endpoint, chain_id }) => (
      <>
        {endpointLink(rpc_id, nameOf(rpc_id, endpoint)) ?? NOTHING} <ChainLabel id={chain_id} />
      </>
    ),
  },
  { title: "Message", kind: "text", cell: messageOf },
  { title: "Time", kind: "number", cell: (failure) => <Time at={failure.failed_at} /> },
];

function Failures({ groups, log, next, nameOf }: Replies["errors"] & { nameOf: Namer }): JSX.Element {
  const { cause } = usePlace().params;
  if (groups.length === 0) {
    return (
      <div class="card">
        <Empty icon="good" title="No failures">
          A request that fails is listed here, with its cause and its endpoint.
        </Empty>
      </div>
    );
  }
  const everyCause = narrowedTo({ cause: undefined });
  return (
    <>
      <Card title="Failures by cause" note="Choose one to narrow the log.">
        <Table
          label="Failures by cause"
          columns={groupColumns(nameOf)}
          rows={groups}
          keyOf={(group) => group.cause}
        />
      </Card>
      <Card
        title="Log"
        note="Newest first."
        actions={cause && <Narrowing text={titleOf(cause)} without={everyCause} />}
      >
        <Table label="Log of failures" columns={logColumns(nameOf)} rows={log} keyOf={(failure) => failure.id} />
        <CursorPager name="before" next={next}>
          {log.length === 0 && "No such failures."}
        </CursorPager>
      </Card>
    </>
  );
}

export function ErrorsView(): JSX.Element {
  const { chain, rpc, cause, before } = usePlace().params;
  const errors = usePoll("errors", { chain, rpc, cause, before, limit: PAGE_SIZE });
  const nameOf = useEndpointNames();
  return (
    <>
      <PageHead
        title="Errors"
        note="What failed and why. A failed request is tried again, and leaves a gap only if its task is given up."
        actions={
          rpc && <Narrowing text={nameOf(Number(rpc)) ?? `Endpoint #${rpc}`} without={narrowedTo({ rpc: undefined })} />
        }
      />
      <DeadTasks />
      <Loaded polled={errors} what="the failures">
        {(data) => <Failures {...data} nameOf={nameOf} />}
      </Loaded>
    </>
  );
}
