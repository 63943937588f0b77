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
  const { covered_blocks: covered, wanted_blocks: wanted } = chain;
  return (
    <div class="card answers">
      <div class="answer" role="group" aria-label="Progress">
        <span class="label">Progress</span>
        <strong>
          {percent(covered, wanted)}
          <Meter fraction={wanted && covered / wanted} />
        </strong>
        <p>{`${count(covered)} of ${counted(wanted, unitOf(chain))}`}</p>
      </div>
      <Answer {...timeVerdict(chain, useStatus().now)} />
      <Answer {...dataVerdict(chain)} link={chain.dead_tasks ? linkTo("errors") : undefined} />
      <Answer {...endpointVerdict(chain, endpoints)} link={linkTo("endpoints")} />
    </div>
  );
}
