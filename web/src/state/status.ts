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
