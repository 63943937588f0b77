// The URL's hash holds the view and all that narrows it, as in #/events?event=Transfer.
import { type Query, withQuery } from "../api/client";
import { Signal, useSignal } from "./signal";

export interface Place {
  view: string;
  params: Record<string, string | undefined>;
}

function readHash(): Place {
  const [, view = "", query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view: view || "overview", params: Object.fromEntries(new URLSearchParams(query)) };
}

const place = new Signal(readHash());
addEventListener("hashchange", () => place.set(readHash()));

export const usePlace = (): Place => useSignal(place);

/** A link to a view, on the chain that is chosen now. */
export const linkTo = (view: string, params: Query = {}): string =>
  withQuery(`#/${view}`, { chain: place.value.params.chain, ...params });

/** A link to this view with some parameters changed. */
export const linkWith = (changes: Query): string =>
  linkTo(place.value.view, { ...place.value.params, ...changes });

export function go(link: string): void {
  location.hash = link;
}
