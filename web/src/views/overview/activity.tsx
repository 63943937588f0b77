import type { JSX } from "preact";
import { usePoll } from "../../api/poll";
import type { Chain, Endpoint } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { Chart } from "../../parts/chart";
import { Card, Figure } from "../../parts/layout";
import { Loaded } from "../../parts/states";
import { linkTo } from "../../state/place";
import { count, milliseconds } from "../../text/numbers";
import { Share } from "../endpoints/columns";
import { faultsOf } from "../endpoints/faults";
import { EVENT_RATE } from "../history/measures";

const RECENT_SECONDS = 300;
// Steps of up to twelve seconds, so that Ethereum's blocks do not draw a comb.
const RECENT_POINTS = 26;
const ENDPOINTS_SHOWN = 5;

/** The last minutes of the newest run. */
function RecentRate({ chain: { chain_id, last_run, live_runs } }: { chain: Chain }): JSX.Element {
  const seconds = last_run && last_run.duration_seconds < RECENT_SECONDS ? undefined : RECENT_SECONDS;
  const run = live_runs > 1 ? undefined : last_run?.id;
  const query = { chain: chain_id, run, seconds: run ? seconds : RECENT_SECONDS, points: RECENT_POINTS };
  const history = usePoll("history", query, { everyMs: 3000 });
  return (
    <Loaded polled={history} what="the rate">
      {(data) => <Chart history={data} measure={EVENT_RATE} run={run} />}
    </Loaded>
  );
}

function Workers({ chain: { chain_id, workers, live_runs } }: { chain: Chain }): JSX.Element {
  const linked = (status: string, value: number): JSX.Element => (
    <a
      href={linkTo("workers", { chain: chain_id, current: "true", status })}
      class={status === "failed" && value ? "alarm" : undefined}
    >
      {count(value)}
    </a>
  );
  return (
    <Card title="Workers" note={!live_runs && "Of the last run"}>
      <dl class="worker-counts">
        <Figure label="Active" value={linked("processing", workers.active)} />
        <Figure label="Failed" value={linked("failed", workers.failed)} />
        <Figure label="Completed" value={linked("completed", workers.completed)} />
      </dl>
    </Card>
  );
}

/** Those at fault, then those that do the most. */
function Pool({ chain, endpoints }: { chain: Chain; endpoints: Endpoint[] }): JSX.Element {
  const atFault = faultsOf(endpoints).map(({ endpoint }) => endpoint);
  const ranked = [...new Set([...atFault, ...endpoints.toSorted((a, b) => b.share - a.share)])];
  const all = <a href={linkTo("endpoints", { chain: chain.chain_id })}>All {count(endpoints.length)}</a>;
  return (
    <Card title="Share of the work" actions={all}>
      <ul class="pool">
        {ranked.slice(0, ENDPOINTS_SHOWN).map((endpoint) => (
          <li key={endpoint.id}>
            <strong>{endpoint.name}</strong>
            <StateBadge state={endpoint.state} />
            <span class="muted latency">{milliseconds(endpoint.latency_ms)}</span>
            <Share endpoint={endpoint} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

export const Activity = ({
  chain,
  endpoints = [],
}: {
  chain: Chain;
  endpoints?: Endpoint[];
}): JSX.Element => (
  <div class="activity">
    <RecentRate chain={chain} />
    <Workers chain={chain} />
    <Pool chain={chain} endpoints={endpoints} />
  </div>
);
