import type { JSX } from "preact";
import type { Blocks, Stream, StreamCoverage } from "../../api/types";
import { count, counted, range, sizeOf } from "../../text/numbers";
import { type Shade, SHADES, stretchesOf } from "./stretches";

interface Props {
  stream: Stream;
  coverage?: StreamCoverage;
  dead: Blocks[];
}

const Gaps = ({ coverage: { gaps, gap_count } }: { coverage: StreamCoverage }): JSX.Element => (
  <details class="gaps">
    <summary>{counted(gap_count, "gap")}</summary>
    <ul class="tags">
      {gaps.map((gap) => (
        <li key={gap.to_block}>{range(gap)}</li>
      ))}
      {gap_count > gaps.length && <li>{count(gap_count - gaps.length)} more</li>}
    </ul>
  </details>
);

export function Strip({ stream, coverage, dead }: Props): JSX.Element {
  const stretches = stretchesOf(coverage?.segments ?? [], dead);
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
        {coverage && coverage.gap_count > 0 && <Gaps coverage={coverage} />}
      </div>
    </>
  );
}
