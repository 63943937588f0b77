// The two trials that each silent fault goes through.
import { assertStatus } from "../ethidx.mjs";
import { assertRightOrIncomplete, knownChain, rpcFlags, setUpPool, yieldingTo } from "./lies-rig.mjs";

/**
 * A fault is {manners(chain), chain(), range, at, recovers}. `at` is a block that it spoils, and `recovers`
 * says that the right rows can be had from the faulty node itself. A run is {flags, filter}.
 */
async function setUpFault(t, { manners, chain: makeChain = knownChain, range = [1, 120] }) {
  const chain = makeChain();
  return { ...(await setUpPool(t, { chain, manners: manners(chain) })), range };
}

export async function tryAlone(t, fault, { flags, filter }) {
  const rig = await setUpFault(t, fault);
  const result = await (fault.recovers ? rig.index : rig.attempt)(...rig.range, ...flags);
  await assertRightOrIncomplete(rig, result, rig.range, filter);
}

export async function tryBesideHonest(t, fault, { flags, filter }) {
  const rig = await setUpFault(t, fault);
  const honest = await rig.addNode(yieldingTo(rig.node, fault.at ?? rig.range[0]));
  const [from, to] = rig.range;
  assertStatus(await rig.run(["--from", from, "--to", to, ...rpcFlags(rig.node, honest), ...flags]), 0);
  await rig.assertStored(from, to, filter);
}
