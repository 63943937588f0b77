// Two keys of one provider have the same name. As in ethidx's log, their ids tell them apart.
import { usePoll } from "../../api/poll";
import type { Endpoint } from "../../api/types";

const NAMES_EVERY_MS = 5000;

function labelOf(all: Endpoint[], id: number, name: string): string {
  // One that was removed is not listed, and may have had any other's name.
  const own = all.find((endpoint) => endpoint.id === id);
  const isUnique = own && !all.some((one) => one !== own && one.name === name && one.chain_id === own.chain_id);
  return isUnique ? name : `${name} #${id}`;
}

export const namedApart = (all: Endpoint[]): Endpoint[] =>
  all.map((endpoint) => ({ ...endpoint, name: labelOf(all, endpoint.id, endpoint.name) }));

export type Namer = (id: number | null, name?: string | null) => string | undefined;

/** Names the endpoint that another route's row refers to. */
export function useEndpointNames(): Namer {
  const { data: all } = usePoll("rpcs", {}, { everyMs: NAMES_EVERY_MS });
  return (id, given) => {
    const name = given ?? all?.find((endpoint) => endpoint.id === id)?.name;
    return all && name && id !== null ? labelOf(all, id, name) : name;
  };
}
