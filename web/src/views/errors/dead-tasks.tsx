import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAction } from "../../api/action";
import { request, withQuery } from "../../api/client";
import { usePoll } from "../../api/poll";
import type { DeadTask } from "../../api/types";
import { Badge } from "../../parts/badge";
import { ChainLabel } from "../../parts/chain-label";
import { Icon } from "../../parts/icon";
import { Card } from "../../parts/layout";
import { OffsetPager } from "../../parts/pager";
import { Loaded, Notice } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { usePlace } from "../../state/place";
import { count, counted, NOTHING, range, sizeOf } from "../../text/numbers";

const PAGE_SIZE = 20;

interface Retried {
  without_run: number;
  message: string;
}

export function DeadTasks(): JSX.Element {
  const { chain, offset } = usePlace().params;
  const dead = usePoll("dead-tasks", { chain, offset, limit: PAGE_SIZE });
  const action = useAction({ fleeting: true });
  const [outcome, setOutcome] = useState<Retried>();
  // The notice lasts while a task is as it says.
  const isPast =
    !dead.isLoading &&
    !dead.data?.tasks.some(({ requeued, run_alive }) => requeued && run_alive === !outcome?.without_run);
  useEffect(() => {
    if (isPast) setOutcome(undefined);
  }, [isPast, outcome]);
  const retry = (ids?: number[]): void =>
    action.run(async () => {
      setOutcome(undefined);
      setOutcome(await request<Retried>("POST", withQuery("dead-tasks/retry", { chain }), { ids }));
      dead.refresh();
    });

  const columns: Column<DeadTask>[] = [
    {
      title: "Blocks",
      kind: "lead",
      cell: (task) => (
        <>
          <strong>{range(task)}</strong>
          <small>{counted(sizeOf(task), "block")}</small>
        </>
      ),
    },
    {
      title: "Stream",
      cell: ({ chain_id, stream, task }) => (
        <>
          {stream} <ChainLabel id={chain_id} />
          <small>{task}</small>
        </>
      ),
    },
    { title: "Last error", kind: "text", cell: (task) => task.error },
    // A task that no endpoint could be asked for has used none.
    { title: "Attempts", kind: "number", cell: (task) => (task.attempts > 0 ? count(task.attempts) : NOTHING) },
    { title: "Given up", kind: "number", cell: (task) => <Time at={task.created_at} relative /> },
    {
      title: "Retry",
      kind: "action",
      cell: (task) =>
        task.requeued ? (
          <Badge tone={task.run_alive ? "busy" : "warn"} text={task.run_alive ? "Queued" : "Awaits a run"} />
        ) : (
          <button class="button" aria-label={`Retry blocks ${range(task)}`} onClick={() => retry([task.id])}>
            <Icon name="retry" />
            Retry
          </button>
        ),
    },
  ];

  const retryAll = (
    <button class="button primary" onClick={() => retry()}>
      Retry all
    </button>
  );
  return (
    <Card
      title="Dead tasks"
      note="Blocks that were given up, and so are missing."
      actions={dead.data && (dead.data.total ? retryAll : <Badge tone="good" text="No dead tasks" />)}
    >
      {action.error && <Notice tone="bad" title={action.error} />}
      {outcome && (
        <Notice tone={outcome.without_run ? "warn" : "good"} title={outcome.without_run ? "Awaits a run." : "Queued."}>
          {outcome.message.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
        </Notice>
      )}
      <Loaded polled={dead} what="the dead tasks">
        {({ total, tasks }) =>
          total > 0 && (
            <>
              <Table label="Dead tasks" columns={columns} rows={tasks} keyOf={(task) => task.id} />
              {(total > PAGE_SIZE || offset) && <OffsetPager total={total} pageSize={PAGE_SIZE} />}
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
