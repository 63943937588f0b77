import type { JSX } from "preact";
import { usePoll } from "../../api/poll";
import type { Execution } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { ChainLabel } from "../../parts/chain-label";
import { Choices, Narrowing } from "../../parts/controls";
import { PageHead } from "../../parts/layout";
import { OffsetPager } from "../../parts/pager";
import { Empty, Loaded } from "../../parts/states";
import { type Column, type Sorting, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { go, linkWith, usePlace } from "../../state/place";
import { count, NOTHING } from "../../text/numbers";
import { duration } from "../../text/times";
import { capitalised } from "../../text/words";
import { type Namer, useEndpointNames } from "../endpoints/names";

const PAGE_SIZE = 50;
const STATUSES = [undefined, "processing", "completed", "failed"];
const SORTED_FROM_A = ["worker", "endpoint", "status"];

const columnsOf = (nameOf: Namer): Column<Execution>[] => [
  {
    title: "Worker",
    kind: "lead",
    sortKey: "worker",
    cell: ({ worker, run_id, chain_id, merged, error }) => (
      <>
        <strong>{worker}</strong> <span class="muted">run {run_id}</span> <ChainLabel id={chain_id} />
        {merged > 1 && <small>{count(merged)} executions, merged</small>}
        <small>{error}</small>
      </>
    ),
  },
  { title: "Endpoint", sortKey: "endpoint", cell: (row) => nameOf(row.rpc_id, row.endpoint) ?? NOTHING },
  {
    title: "Status",
    kind: "state",
    sortKey: "status",
    cell: ({ status }) => <StateBadge state={status} />,
  },
  { title: "Blocks", kind: "number", sortKey: "blocks", cell: (row) => count(row.blocks) },
  { title: "Events", kind: "number", sortKey: "events", cell: (row) => count(row.events) },
  { title: "Retries", kind: "number", sortKey: "retries", cell: (row) => count(row.retries) },
  { title: "Started", kind: "number", sortKey: "started_at", cell: (row) => <Time at={row.started_at} /> },
  { title: "Ended", kind: "number", sortKey: "ended_at", cell: (row) => <Time at={row.ended_at} /> },
  { title: "Duration", kind: "number", sortKey: "duration", cell: (row) => duration(row.duration_seconds) },
];

export function WorkersView(): JSX.Element {
  const { chain, run, current, status, offset, sort = "started_at", order = "desc" } = usePlace().params;
  const workers = usePoll("workers", { chain, run, current, status, sort, order, offset, limit: PAGE_SIZE });
  const nameOf = useEndpointNames();
  const sorting: Sorting = {
    key: sort,
    ascending: order === "asc",
    choose(key) {
      const ascending = key === sort ? order !== "asc" : SORTED_FROM_A.includes(key);
      go(linkWith({ sort: key, order: ascending ? "asc" : "desc", offset: undefined }));
    },
  };
  const statuses = STATUSES.map((name) => ({
    text: capitalised(name ?? "all"),
    link: linkWith({ status: name, offset: undefined }),
    chosen: name === status,
  }));
  return (
    <>
      <PageHead
        title="Workers"
        note="A row is one worker's time on one endpoint. A worker that fails starts afresh."
        actions={
          <>
            {run && (
              <Narrowing text={`Run ${run}`} without={linkWith({ run: undefined, offset: undefined })} />
            )}
            {current === "true" && (
              <Narrowing text="Current runs" without={linkWith({ current: undefined, offset: undefined })} />
            )}
            <Choices label="Status" choices={statuses} />
          </>
        }
      />
      <div class="card">
        <Loaded polled={workers} what="the workers">
          {({ total, executions }) =>
            total ? (
              <>
                <Table
                  label="Executions"
                  columns={columnsOf(nameOf)}
                  rows={executions}
                  keyOf={(row) => `${row.run_id}/${row.execution}`}
                  sorting={sorting}
                  across={4}
                />
                <OffsetPager total={total} pageSize={PAGE_SIZE} />
              </>
            ) : (
              <Empty icon="workers" title={status ? `No ${status} executions` : "No executions yet"}>
                {!status && "A worker appears here when it takes its first task."}
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
