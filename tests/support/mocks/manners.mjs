// Ready-made manners for the node. Aim them at blocks that have logs: an empty one may never be fetched.
import { RpcError } from "./honest-answers.mjs";
import { gate } from "../wait.mjs";

export const fetchesBlock = (call, number) => call.blocks?.[0] <= number && number <= call.blocks[1];

/** Holds every reply that has the block's logs until `release`, which keeps a run in progress. */
export function stallAt(number) {
  const { open, opened } = gate();
  const manners = {
    reached: false,
    release: open,
    async respond(call, honest) {
      if (fetchesBlock(call, number)) {
        manners.reached = true;
        await opened;
      }
      return honest();
    },
  };
  return manners;
}

/** Never serves the logs of these blocks. */
export const failAt = (...numbers) => ({
  respond(call, honest) {
    if (numbers.some((number) => fetchesBlock(call, number))) throw new RpcError(-32603, "disk read error");
    return honest();
  },
});
