import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Chain, Status } from "../api/types";
import { usePlace } from "./place";

export const NO_STATUS: Status = { version: "", schema: "", now: "", chains: [] };

export const StatusContext = createContext(NO_STATUS);

export const useStatus = (): Status => useContext(StatusContext);

/** The chain that the URL names by id or by name, or else all. */
export function useChains(): Chain[] {
  const { chain: wanted } = usePlace().params;
  return useStatus().chains.filter(
    ({ chain_id, name }) => !wanted || [String(chain_id), name].includes(wanted),
  );
}

/** Gives a chain's name where several are shown, and nothing where it would be noise. */
export function useChainLabel(): (id: number) => string | undefined {
  const chains = useChains();
  return (id) => (chains.length > 1 ? chains.find(({ chain_id }) => chain_id === id)?.name : undefined);
}
