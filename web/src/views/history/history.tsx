import type { JSX } from "preact";
import { usePoll } from "../../api/poll";
import type { Chain, History } from "../../api/types";
import { Chart } from "../../parts/chart";
import { Choices, Narrowing } from "../../parts/controls";
import { PageHead } from "../../parts/layout";
import { Empty, Loaded } from "../../parts/states";
import { linkTo, usePlace } from "../../state/place";
import { useChains, useStatus } from "../../state/status";
import { duration } from "../../text/times";
import { MEASURES } from "./measures";
import { Runs } from "./runs";

// Rows are committed in bursts, which shorter steps would draw as a comb.
const POINTS = 76;

const SPANS = {
  "5 min": 300,
  "1 h": 3600,
  "24 h": 86_400,
  "7 d": 604_800,
  "30 d": 2_592_000,
  "1 y": 31_536_000,
};

/** The shortest that reaches back to the start of the newest run. */
function spanOfNewestRuns(chains: Chain[], now: string): number {
  const began = Math.max(0, ...chains.map(({ last_run }) => Date.parse(last_run?.started_at ?? "") || 0));
  return Object.values(SPANS).find((seconds) => Date.parse(now) - 1000 * seconds <= began) ?? SPANS["1 y"];
}

const Charts = ({ history, run }: { history: History; run?: number }): JSX.Element =>
  history.points.length ? (
    <div class="halves">
      {MEASURES.map((measure) => (
        <Chart key={measure.title} history={history} measure={measure} run={run} />
      ))}
    </div>
  ) : (
    <div class="card">
      <Empty icon="history" title="Nothing was measured in this time">
        Choose a longer span, or one of the runs below.
      </Empty>
    </div>
  );

export function HistoryView(): JSX.Element {
  const { chain, seconds: span, run: chosenRun } = usePlace().params;
  const chains = useChains();
  const { now } = useStatus();
  const [only, ...others] = chains;
  // One chain opens on its newest run. Several have no run in common.
  const run = chosenRun ?? (span || others.length ? undefined : only?.last_run?.id);
  const seconds = run ? undefined : Number(span ?? spanOfNewestRuns(chains, now));
  // No step is shorter than two seconds, and a chart of days changes far more slowly.
  const everyMs = seconds && seconds > SPANS["1 h"] ? 10_000 : 2000;
  const history = usePoll("history", { chain, run, seconds, points: POINTS }, { everyMs });
  const spans = Object.entries(SPANS).map(([text, length]) => ({
    text,
    link: linkTo("history", { seconds: length }),
    chosen: length === seconds,
  }));
  const newest = { text: "Newest run", link: linkTo("history"), chosen: !chosenRun && !seconds };
  const step = history.data && ` A point stands for ${duration(history.data.step_seconds)}.`;
  return (
    <>
      <PageHead
        title="History"
        note={<>Rate, latency and errors, of this run and past ones.{step}</>}
        actions={
          <>
            {chosenRun && <Narrowing text={`Run ${chosenRun}`} without={linkTo("history")} />}
            <Choices label="Span" choices={others.length ? spans : [newest, ...spans]} />
          </>
        }
      />
      <Loaded polled={history} what="the history">
        {(data) => (
          <>
            <Charts history={data} run={run ? Number(run) : undefined} />
            <Runs runs={data.runs} />
          </>
        )}
      </Loaded>
    </>
  );
}
