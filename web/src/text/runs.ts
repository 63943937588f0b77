import type { Chain, Run } from "../api/types";
import { counted } from "./numbers";
import { duration } from "./times";
import { unitOf } from "./words";

/** "400 blocks and 801 events in 12 s" */
export const totalsOf = (chain: Chain, { blocks, events, duration_seconds }: Run): string =>
  `${counted(blocks, unitOf(chain))} and ${counted(events, "event")} in ${duration(duration_seconds)}`;
