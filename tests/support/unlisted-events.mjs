// A chain of events that no built-in library knows, so that only an ABI, an import or 4byte can name them.
import assert from "node:assert/strict";
import { Chain } from "./mocks/chain.mjs";
import { decodedEvents } from "./events-table.mjs";
import { eventLog, fragmentOf, HOLDERS, TOKENS, topicOf } from "./mocks/logs.mjs";
import { decode } from "./oracle.mjs";

export const PLANTED = "TurnipPlanted(address indexed farmer, uint256 seeds)";
export const WATERED = "TurnipWatered(string weather, uint32 litres)";

export function farmChain(options) {
  const logs = (number) => [
    eventLog(TOKENS[0], PLANTED, [HOLDERS[number % HOLDERS.length], 1000 + number]),
    eventLog(TOKENS[1], WATERED, ["dry", number]),
  ];
  return new Chain({ logs, ...options });
}

async function rowsOf(db, declaration) {
  const rows = (await decodedEvents(db)).filter((row) => row.event_signature === topicOf(declaration));
  assert.ok(rows.length > 0, `there is no row of ${declaration}`);
  return rows;
}

/** Asserts that every row of the event has its name, ethers' values, and a `decoding` that matches. */
export async function assertDecoded({ db, chain }, declaration, decoding = /^(inferred|guessed)$/) {
  const fragment = fragmentOf(declaration);
  for (const row of await rowsOf(db, declaration)) {
    const log = chain.at(row.block_number).logs[row.log_index];
    assert.deepEqual([row.event_name, row.params], [fragment.name, decode(fragment, log)]);
    assert.match(row.decoding, decoding);
  }
}

export async function assertUndecoded({ db }, declaration) {
  for (const row of await rowsOf(db, declaration)) {
    assert.deepEqual([row.event_name, row.decoding, row.params], [null, "none", []]);
  }
}
