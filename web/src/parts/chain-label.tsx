import type { JSX } from "preact";
import { useChains } from "../state/status";

/** A chain's name where several are shown, and nothing where it would be noise. */
export function ChainLabel({ id }: { id: number }): JSX.Element | null {
  const chains = useChains();
  if (chains.length < 2) return null;
  return <span class="chain-label">{chains.find(({ chain_id }) => chain_id === id)?.name}</span>;
}
