import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { usePoll } from "../../api/poll";
import type { Blocks, Chain, Stream } from "../../api/types";
import { CountedPager } from "../../parts/pager";
import { Loaded } from "../../parts/states";
import { count, counted, range, sizeOf } from "../../text/numbers";
import { unitOf } from "../../text/words";

export const GAPS_A_PAGE = 50;

interface Props {
  chain: Chain;
  stream: Stream;
}

const Ranges = ({ chain, gaps }: { chain: Chain; gaps: Blocks[] }): JSX.Element => (
  <ul class="tags">
    {gaps.map((gap) => (
      <li key={gap.to_block}>
        <span>{range(gap)}</span> <span class="muted">({counted(sizeOf(gap), unitOf(chain))})</span>
      </li>
    ))}
  </ul>
);

function LaterPage({ chain, stream: { name, task }, offset }: Props & { offset: number }): JSX.Element {
  const query = { chain: chain.chain_id, stream: name, task, segments: 1, limit: GAPS_A_PAGE, gap_offset: offset };
  return (
    <Loaded polled={usePoll("coverage", query)} what="the gaps">
      {({ streams }) => <Ranges chain={chain} gaps={streams[0]?.gaps ?? []} />}
    </Loaded>
  );
}

/** Every range that a stream lacks, whether or not a run is fetching it. */
export function Gaps({ chain, stream, firstPage }: Props & { firstPage: Blocks[] }): JSX.Element {
  const { gap_count, missing_blocks, gap_blocks } = stream;
  const [chosen, turnTo] = useState(0);
  // Gaps close while they are looked at.
  const offset = chosen < gap_count ? chosen : 0;
  const queued = missing_blocks - gap_blocks;
  return (
    <details class="gaps">
      <summary>
        <span>{counted(gap_count, "gap")}</span>, {counted(missing_blocks, unitOf(chain))} in all
        {queued > 0 && `, ${count(queued)} being fetched`}
      </summary>
      {offset ? <LaterPage chain={chain} stream={stream} offset={offset} /> : <Ranges chain={chain} gaps={firstPage} />}
      {gap_count > GAPS_A_PAGE && (
        <CountedPager total={gap_count} pageSize={GAPS_A_PAGE} offset={offset} turnTo={turnTo} />
      )}
    </details>
  );
}
