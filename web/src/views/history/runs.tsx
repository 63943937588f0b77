import type { JSX } from "preact";
import type { Run } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { ChainLabel } from "../../parts/chain-label";
import { Card } from "../../parts/layout";
import { Empty } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { linkTo } from "../../state/place";
import { count, rough } from "../../text/numbers";
import { duration } from "../../text/times";

export function Runs({ runs }: { runs: Run[] }): JSX.Element {
  const columns: Column<Run>[] = [
    {
      title: "Run",
      kind: "lead",
      cell: (run) => (
        <>
          <a href={linkTo("history", { run: run.id })} onClick={() => scrollTo(0, 0)}>
            Run {run.id}
          </a>{" "}
          <ChainLabel id={run.chain_id} />
        </>
      ),
    },
    { title: "Status", kind: "state", cell: (run) => <StateBadge state={run.status} /> },
    { title: "Started", cell: (run) => <Time at={run.started_at} /> },
    { title: "Duration", kind: "number", cell: (run) => duration(run.duration_seconds) },
    { title: "Blocks", kind: "number", cell: (run) => count(run.blocks) },
    { title: "Events", kind: "number", cell: (run) => count(run.events) },
    { title: "Blocks/s", kind: "number", cell: (run) => rough(run.blocks_per_second) },
    {
      title: "Failed workers",
      kind: "number",
      cell: ({ id, failed_workers }) =>
        failed_workers ? (
          <a href={linkTo("workers", { run: id, status: "failed" })}>{count(failed_workers)}</a>
        ) : (
          0
        ),
    },
  ];
  return (
    <Card title="Runs" note="Choose one to chart it alone.">
      {runs.length ? (
        <Table label="Runs" columns={columns} rows={runs} keyOf={(run) => run.id} />
      ) : (
        <Empty icon="history" title="No run yet" />
      )}
    </Card>
  );
}
