import type { JSX } from "preact";
import type { Chain, DeadTask, Stream, StreamCoverage, TaskCode } from "../../api/types";
import { Figure } from "../../parts/layout";
import { Empty } from "../../parts/states";
import { count, NOTHING, percent, rough } from "../../text/numbers";
import { duration } from "../../text/times";
import { capitalised, unitOf } from "../../text/words";
import { Strip } from "./strip";

interface Props {
  chain: Chain;
  coverage?: StreamCoverage[];
  dead?: DeadTask[];
}

const belongsTo =
  (stream: Stream) =>
  (other: { stream_id: number; task: TaskCode }): boolean =>
    other.stream_id === stream.stream_id && other.task === stream.task;

/** At the head, what is left to fetch is only the newest blocks. */
const timeLeft = ({ state }: Chain, { seconds_left }: Stream): string =>
  seconds_left && state === "backfilling" ? duration(seconds_left) : NOTHING;

export const Streams = ({ chain, coverage = [], dead = [] }: Props): JSX.Element => (
  <div class={`card streams ${chain.state}`}>
    {chain.streams.length === 0 && (
      <Empty icon="overview" title="No stream wants blocks yet">
        A run lists its streams here once an endpoint has told it the chain's head.
      </Empty>
    )}
    {chain.streams.map((stream) => (
      <section
        key={`${stream.stream_id}/${stream.task}`}
        class={stream.gap_blocks && stream.gap_blocks === stream.missing_blocks ? "stream left" : "stream"}
        aria-label={`${stream.name}: ${stream.task}`}
      >
        <header>
          <h2>
            <small>{capitalised(stream.task)} of the stream</small>
            {stream.name}
          </h2>
          <dl class="figures">
            <Figure label="Stored" value={percent(stream.covered_blocks, stream.wanted_blocks)} />
            <Figure label="To fetch" value={count(stream.queued_blocks)} />
            <Figure label={`${capitalised(unitOf(chain))}s/s`} value={rough(stream.blocks_per_second)} />
            <Figure label={`${capitalised(stream.task)}/s`} value={rough(stream.rows_per_second)} />
            <Figure label="Time left" value={timeLeft(chain, stream)} />
            {chain.following && <Figure label="Behind head" value={count(stream.lag_blocks)} />}
          </dl>
        </header>
        <Strip
          chain={chain}
          stream={stream}
          coverage={coverage.find(belongsTo(stream))}
          dead={dead.filter(belongsTo(stream))}
        />
      </section>
    ))}
  </div>
);
