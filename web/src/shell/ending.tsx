import type { JSX } from "preact";
import type { Chain } from "../api/types";
import { Notice } from "../parts/states";
import { counted } from "../text/numbers";
import { totalsOf } from "../text/runs";
import { unitOf } from "../text/words";

export function endingOf(chains: Chain[]): string {
  if (chains.every(({ last_run }) => last_run?.status === "completed")) return "Done";
  return chains.some(({ gap_blocks }) => gap_blocks > 0) ? "Ended with gaps" : "Ended with blocks unverified";
}

function summaryOf(chain: Chain): string {
  const { name, last_run, gap_blocks } = chain;
  const missing = gap_blocks ? `. The database lacks ${counted(gap_blocks, unitOf(chain))} in all` : "";
  return last_run ? `On ${name}, the run stored ${totalsOf(chain, last_run)}${missing}. ` : "";
}

/** What the page says once ethidx has exited at the end of its run. */
export const Ending = ({ chains }: { chains: Chain[] }): JSX.Element => (
  <Notice tone={chains.some(({ gap_blocks, dead_tasks }) => gap_blocks + dead_tasks > 0) ? "warn" : "good"} title={`${endingOf(chains)}.`}>
    {chains.map(summaryOf)}
    ethidx has exited. To look further, run <code>ethidx serve</code>.
  </Notice>
);
