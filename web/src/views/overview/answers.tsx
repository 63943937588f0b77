import type { JSX } from "preact";
import type { Chain, Endpoint } from "../../api/types";
import { Icon } from "../../parts/icon";
import { Meter } from "../../parts/layout";
import { linkTo } from "../../state/place";
import { useStatus } from "../../state/status";
import { count, counted, percent } from "../../text/numbers";
import { unitOf } from "../../text/words";
import { dataVerdict, endpointVerdict, timeVerdict, type Verdict } from "./verdicts";

function Answer({ label, answer, subject, detail, tone, link }: Verdict & { link?: string }): JSX.Element {
  return (
    <div class={`answer ${tone ?? ""}`} role="group" aria-label={label}>
      <span class="label">{label}</span>
      <strong>
        {tone && <Icon name={tone} />}
        {link ? <a href={link}>{answer}</a> : answer}
      </strong>
      <p title={detail}>
        <b>{subject}</b> {detail}
      </p>
    </div>
  );
}

export function Answers({ chain, endpoints }: { chain: Chain; endpoints?: Endpoint[] }): JSX.Element {
  const { chain_id, run_blocks, done_blocks, covered_blocks, wanted_blocks } = chain;
  const { now } = useStatus();
  // That of the live runs, which may want fewer blocks than past runs did, or want stored ones again.
  const [done, wanted] = run_blocks ? [done_blocks, run_blocks] : [covered_blocks, wanted_blocks];
  const linkOf = (view: string): string => linkTo(view, { chain: chain_id });
  return (
    <div class="card answers">
      <div class="answer" role="group" aria-label="Progress">
        <span class="label">Progress</span>
        <strong>
          {percent(done, wanted)}
          <Meter fraction={wanted && done / wanted} />
        </strong>
        <p>{`${count(done)} of ${counted(wanted, unitOf(chain))}`}</p>
      </div>
      <Answer {...timeVerdict(chain, now)} />
      <Answer {...dataVerdict(chain)} link={chain.dead_tasks ? linkOf("errors") : undefined} />
      <Answer {...endpointVerdict(chain, now, endpoints)} link={linkOf("endpoints")} />
    </div>
  );
}
