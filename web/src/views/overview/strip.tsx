import type { JSX } from "preact";
import type { Blocks, Chain, Stream, StreamCoverage } from "../../api/types";
import { useHasExited } from "../../state/ending";
import { count, range, sizeOf, sum } from "../../text/numbers";
import { Gaps } from "./gaps";
import { type Shade, SHADES, stretchesOf } from "./stretches";

interface Props {
  chain: Chain;
  stream: Stream;
  coverage?: StreamCoverage;
  dead: Blocks[];
}

type Layout = Pick<StreamCoverage, "segments" | "gaps">;

/** The status is the last that ethidx answers, so it overrules a coverage that was read before the run's end. */
function finalLayout(stream: Stream, read?: Layout): Layout {
  const { from_block, to_block, verification, missing_blocks } = stream;
  const whole = { from_block, to_block, ...verification, missing: missing_blocks };
  const agrees = (["missing", "checked", "receipts"] as const).every(
    (kind) => sum(read?.segments.map((segment) => segment[kind]) ?? []) === whole[kind],
  );
  return read && agrees ? read : { segments: [whole], gaps: [] };
}

export function Strip({ chain, stream, coverage, dead }: Props): JSX.Element {
  const layout = useHasExited() ? finalLayout(stream, coverage) : coverage;
  const stretches = stretchesOf(layout?.segments ?? [], dead);
  const blocks: Partial<Record<Shade, number>> = { ...stream.verification, missing: stream.missing_blocks };
  const legend = (Object.keys(SHADES) as Shade[]).filter(
    (shade) => blocks[shade] ?? stretches.some((stretch) => stretch.shade === shade),
  );
  return (
    <>
      <div class="strip" role="img" aria-label={`Blocks ${range(stream)}, by verification level`}>
        {stretches.map((stretch) => (
          <span
            key={stretch.from_block}
            class={`shade ${stretch.shade}`}
            style={{ flexGrow: sizeOf(stretch) }}
            title={`${range(stretch)}: ${SHADES[stretch.shade][1]}`}
          />
        ))}
      </div>
      <div class="strip-ends">
        <span>{count(stream.from_block)}</span>
        <span>{count(stream.to_block)}</span>
      </div>
      <div class="strip-notes">
        <ul class="legend">
          {legend.map((shade) => (
            <li key={shade} title={SHADES[shade][1]}>
              <span class={`shade ${shade}`} />
              {SHADES[shade][0]} {blocks[shade] && <strong>{count(blocks[shade])}</strong>}
            </li>
          ))}
        </ul>
        {layout && stream.gap_count > 0 && <Gaps chain={chain} stream={stream} firstPage={layout.gaps} />}
      </div>
    </>
  );
}
