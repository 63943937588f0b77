import type { JSX } from "preact";
import { usePoll } from "../../api/poll";
import type { ErrorGroup, Failure, Replies } from "../../api/types";
import { ChainLabel } from "../../parts/chain-label";
import { Narrowing, Pager } from "../../parts/controls";
import { Card, PageHead } from "../../parts/layout";
import { Empty, Loaded } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { linkWith, usePlace } from "../../state/place";
import { count, NOTHING } from "../../text/numbers";
import { capitalised } from "../../text/words";
import { DeadTasks } from "./dead-tasks";

const PAGE_SIZE = 25;
const ENDPOINTS_SHOWN = 3;

/** The API calls whatever has no cause of its own "failed". */
const titleOf = (cause: string): string => (cause === "failed" ? "Other error" : capitalised(cause));

/** The cause has a column of its own. */
const messageOf = ({ cause, message }: ErrorGroup | Failure): string => message.replace(`${cause}: `, "");

const GROUP_COLUMNS: Column<ErrorGroup>[] = [
  {
    title: "Cause",
    kind: "lead",
    cell: ({ cause }) => <a href={linkWith({ cause, before: undefined })}>{titleOf(cause)}</a>,
  },
  { title: "Failures", kind: "number", cell: (group) => <strong>{count(group.count)}</strong> },
  {
    title: "Endpoints",
    kind: "text",
    cell: ({ endpoints }) => (
      <ul class="tags">
        {endpoints.slice(0, ENDPOINTS_SHOWN).map((endpoint) => (
          <li key={endpoint.rpc_id}>
            {endpoint.name ?? "no endpoint"} <span class="muted">×{count(endpoint.count)}</span>
          </li>
        ))}
        {endpoints.length > ENDPOINTS_SHOWN && <li>{endpoints.length - ENDPOINTS_SHOWN} more</li>}
      </ul>
    ),
  },
  { title: "Newest message", kind: "text", cell: messageOf },
  { title: "Last seen", kind: "number", cell: (group) => <Time at={group.last_at} relative /> },
];

const LOG_COLUMNS: Column<Failure>[] = [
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
    cell: ({ endpoint, chain_id }) => (
      <>
        {endpoint ?? NOTHING} <ChainLabel id={chain_id} />
      </>
    ),
  },
  { title: "Message", kind: "text", cell: messageOf },
  { title: "Time", kind: "number", cell: (failure) => <Time at={failure.failed_at} /> },
];

function Failures({ groups, log, next }: Replies["errors"]): JSX.Element {
  const { cause, before } = usePlace().params;
  if (groups.length === 0) {
    return (
      <div class="card">
        <Empty icon="good" title="No failures">
          A request that fails is listed here, with its cause and its endpoint.
        </Empty>
      </div>
    );
  }
  const everyCause = linkWith({ cause: undefined, before: undefined });
  const pages = {
    Newest: before !== undefined && linkWith({ before: undefined }),
    Older: next !== null && linkWith({ before: next }),
  };
  return (
    <>
      <Card title="Failures by cause" note="Choose one to narrow the log.">
        <Table
          label="Failures by cause"
          columns={GROUP_COLUMNS}
          rows={groups}
          keyOf={(group) => group.cause}
        />
      </Card>
      <Card
        title="Log"
        note="Newest first."
        actions={cause && <Narrowing text={titleOf(cause)} without={everyCause} />}
      >
        <Table label="Log of failures" columns={LOG_COLUMNS} rows={log} keyOf={(failure) => failure.id} />
        <Pager pages={pages}>{log.length === 0 && "No such failures."}</Pager>
      </Card>
    </>
  );
}

export function ErrorsView(): JSX.Element {
  const { chain, cause, before } = usePlace().params;
  const errors = usePoll("errors", { chain, cause, before, limit: PAGE_SIZE });
  return (
    <>
      <PageHead
        title="Errors"
        note="What failed and why. A failed request is tried again, so only dead tasks leave gaps."
      />
      <DeadTasks />
      <Loaded polled={errors} what="the failures">
        {(data) => <Failures {...data} />}
      </Loaded>
    </>
  );
}
