import type { JSX } from "preact";
import type { Chain } from "../api/types";
import { Icon } from "../parts/icon";
import { linkTo } from "../state/place";

/** Of every chain, whichever is chosen. A fork comes first, since it does not mend itself. */
export const inTrouble = (chains: Chain[]): Chain[] =>
  ["forked", "stalled"].flatMap((bad) => chains.filter(({ state }) => state === bad));

export const alarmOf = ({ name, state }: Chain): string => `${name} is ${state}`;

export const Alarms = ({ chains }: { chains: Chain[] }): JSX.Element => (
  <p class="alarms">
    {chains.map((chain) => (
      <a key={chain.chain_id} href={linkTo("overview", { chain: chain.chain_id })} title={chain.reason ?? ""}>
        <Icon name="bad" />
        {alarmOf(chain)}
      </a>
    ))}
  </p>
);
