// The recorded mainnet transactions of Wapal and Tradeport, on an AptosChain. They need NEEDS_RECORDINGS.
import { recordedFolders, recordedJson } from "./recordings.mjs";

/** Every handle that the transactions' write sets show, outside the framework. */
function recordedHandles() {
  const changesIn = (file) => recordedJson(`aptos/grpc-mainnet/${file}`).info.changes;
  const resources = recordedFolders("aptos/grpc-mainnet")
    .flatMap(changesIn)
    .map((change) => change.writeResource)
    .filter((resource) => resource && !/^0x[134]::/.test(resource.typeStr));
  const handles = new Map();
  for (const { address, typeStr: struct, data } of resources) {
    for (const [field, value] of Object.entries(JSON.parse(data))) {
      if (!value.counter) continue;
      const description = { account: address, struct, field, creationNumber: value.guid.id.creation_num };
      handles.set(`${struct.replace(/^\w+::/, "")}.${field}`, description);
    }
  }
  return handles;
}

/**
 * Adds them at their own versions, with each handle's events numbered from 0. Returns the handles by names such
 * as "events::EventsV1.listing_filled_events". One that has no recorded event has no `type`.
 */
export function addRecordedMarkets(chain) {
  const handles = Object.fromEntries([...recordedHandles()].map(([name, one]) => [name, chain.handle(one)]));
  for (const transaction of recordedJson("aptos/derived/marketplace_transactions.json")) {
    chain.addTransaction(transaction);
  }
  for (const handle of Object.values(handles)) handle.type = handle.events()[0]?.type;
  return handles;
}
