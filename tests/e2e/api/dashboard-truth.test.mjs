// What the dashboard in Chromium says of progress, gaps, ends and stalls, on a database with a history.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { ANY_PORT } from "../../support/api.mjs";
import { answer, cells, launchBrowser, showView, watcherIn } from "../../support/browser.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { failAt, stallAt } from "../../support/mocks/manners.mjs";
import { FAST, fastChain, OUT_OF_ORDER } from "../../support/rigs/follow-rig.mjs";
import { BUSY, BY_ADDRESS, rpcFlags, setUpPool } from "../../support/rigs/pool-rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const browser = await launchBrowser();
after(() => browser.close());
const watch = watcherIn(browser);

const says = (page, label, text) => answer(page, label).getByText(text).waitFor();

/** A run on these blocks that is held at the first, once it has got there. */
async function held({ addNode, start }, from, to, ...flags) {
  const stall = stallAt(from);
  const node = await addNode(stall);
  const run = start(["--from", from, "--to", to, ...rpcFlags(node), ...flags]);
  await waitUntil("the run is held", () => stall.reached);
  return { run, node, release: stall.release };
}

/** Leaves all these blocks wanted and missing, as Ctrl-C does. */
async function abandon({ addNode, start }, from, to) {
  const silent = await addNode({ respond: (call, honest) => (call.blocks ? new Promise(() => {}) : honest()) });
  const run = start(["--from", from, "--to", to, ...rpcFlags(silent)]);
  await waitUntil("it fetches", () => silent.fetches().length > 0);
  run.kill("SIGINT");
  await run.finished;
}

describe("the dashboard tells the truth", { concurrency: 2 }, () => {
  test("progress is of the live run, and an abandoned range is a gap", async (t) => {
    const rig = await setUpPool(t);
    await abandon(rig, 101, 150);
    const { run, release } = await held(rig, 201, 300, ...ANY_PORT);
    const page = await watch(t, run);
    await says(page, "Progress", /^\d\d? of 100 blocks$/);
    await says(page, "Data", "50 blocks missing, which no run is fetching");
    assert.doesNotMatch(await answer(page, "Data").innerText(), /Whole|Filling in/);
    assert.equal(await page.getByText("Behind head").count(), 0);
    release();
    await page.getByRole("status").filter({ hasText: /^Done\..*The database lacks 50 blocks in all/ }).waitFor();
  });

  test("a follower at the head is not whole while an abandoned range is missing", async (t) => {
    const rig = await setUpPool(t);
    await abandon(rig, 101, 150);
    const page = await watch(t, rig.start(["--from", 300, ...rpcFlags(await rig.addNode()), ...ANY_PORT]));
    await says(page, "Behind the head", /^0 blocks$/);
    await says(page, "Progress", "165 of 165 blocks");
    assert.match(await answer(page, "Data").innerText(), /1 gap\s+50 blocks missing, which no run is fetching/);
    assert.equal(await page.getByText(/Catches up/).count(), 0);
    assert.deepEqual(page.complaints, []);
  });

  test("raising --verify shows its progress", async (t) => {
    const rig = await setUpPool(t);
    await rig.index(1, 200, ...BY_ADDRESS, ...rpcFlags(await rig.addNode()));
    const { run } = await held(rig, 1, 200, ...BY_ADDRESS, "--verify", "receipts", ...ANY_PORT);
    const page = await watch(t, run);
    await says(page, "Progress", /^1?\d?\d of 200 blocks$/);
    await says(page, "Data", "Verifying");
    assert.doesNotMatch(await page.locator(".answers").innerText(), /Progress\s+100%|Finishing/);
  });

  test("a run that gives up on a block ends with gaps, calmly", async (t) => {
    const { addNode, start } = await setUpPool(t);
    const [broken, stall] = [failAt(7), stallAt(99)];
    const node = await addNode({ respond: (call, honest) => broken.respond(call, () => stall.respond(call, honest)) });
    const run = start(["--from", 1, "--to", 100, ...rpcFlags(node), ...ANY_PORT]);
    const page = await watch(t, run);
    await says(page, "Data", "1 dead task");
    stall.release();
    assertStatus(await run.finished, 3);
    const ending = /^Ended with gaps\. On anvil, the run stored 99 blocks .*The database lacks 1 block in all/;
    await page.getByRole("status").filter({ hasText: ending }).waitFor();
    await showView(page, "workers");
    await page.getByText("Run ethidx serve to see the workers.").waitFor();
    assert.equal(await page.locator("[role=alert], .stale, .disconnected").count(), 0);
  });

  test("every page that watches a run sees its end, and blocks that could not be proved are not called missing", async (t) => {
    const { addNode, start, index } = await setUpPool(t);
    const node = await addNode();
    const flags = [...BY_ADDRESS, ...rpcFlags(node)];
    await index(1, 100, ...flags, "--verify", "checked");
    const [broken, stall] = [failAt(7), stallAt(99)];
    node.manners = { respond: (call, honest) => (call.method === "eth_getLogs" ? honest() : broken.respond(call, () => stall.respond(call, honest))) };
    const run = start(["--from", 1, "--to", 100, ...flags, "--verify", "receipts", ...ANY_PORT]);
    const pages = [await watch(t, run), await watch(t, run)];
    for (const page of pages) await says(page, "Data", "Its blocks stay at a lower level until a retry");
    stall.release();
    const { stdout, stderr } = assertStatus(await run.finished, 3);
    assert.match(stdout, /blocks 1-100: 7 not raised to receipts\./);
    assert.match(stderr, /has blocks 7 at a lower level than receipts/);
    assert.doesNotMatch(stdout + stderr, /missing/);
    for (const page of pages) await page.getByRole("status").filter({ hasText: /^Ended with blocks unverified\./ }).waitFor();
  });

  test("a stall on a chain that is not chosen is an alarm in the top bar and the title", async (t) => {
    const rig = await setUpPool(t);
    const healthy = rig.start(["--from", 1, ...rpcFlags(await rig.addNode({}, fastChain())), ...ANY_PORT]);
    const page = await watch(t, healthy, `#/history?chain=${FAST.id}`);
    const bar = page.getByRole("banner");
    const { node, release } = await held(rig, 1, 400);
    await bar.getByLabel("Chain").waitFor();
    await bar.getByText("Live").waitFor();

    node.manners = OUT_OF_ORDER;
    release();
    await bar.getByRole("link", { name: "anvil is stalled" }).waitFor();
    assert.equal(await bar.getByRole("status").innerText(), "Stalled");
    await waitUntil("the title is an alarm", async () => (await page.title()) === "⚠ anvil is stalled · History · ethidx");
    await bar.getByRole("link", { name: "anvil is stalled" }).click();
    await page.getByRole("alert").filter({ hasText: "no endpoint is working" }).waitFor();

    node.manners = {};
    await bar.getByText("Live").waitFor();
    await waitUntil("the title is calm", async () => (await page.title()) === "Overview · ethidx");
  });

  test("so is a fork below finality", async (t) => {
    const chain = fastChain();
    const rig = await setUpPool(t, chain);
    const run = rig.start(["--from", 1, ...rpcFlags(await rig.addNode()), ...ANY_PORT]);
    await says(await watch(t, run), "Progress", "60 of 60 blocks");
    chain.reorg(25);
    chain.mine(2);
    assertStatus(await run.finished, 3);
    const page = await watch(t, rig.start(["serve", ...ANY_PORT]), "#/workers");
    await page.getByRole("banner").getByRole("link", { name: `${FAST.name} is forked` }).waitFor();
    assert.equal(await page.getByRole("banner").getByRole("status").innerText(), "Forked");
    await waitUntil("the title is an alarm", async () => (await page.title()).startsWith(`⚠ ${FAST.name} is forked`));
  });

  test("a killed run has its failed workers, and a count of workers leads to those rows", async (t) => {
    const rig = await setUpPool(t);
    await rig.index(1, 100, ...rpcFlags(await rig.addNode()));
    const killed = rig.start(["--from", 101, "--to", 200, ...rpcFlags(await rig.addNode(stallAt(190)))]);
    const busy = () => rig.db.value("select count(*) from consumer_metrics where status = 'processing'");
    await waitUntil("a worker is recorded", busy);
    killed.kill("SIGKILL");
    await killed.finished;
    const lost = await busy();
    const page = await watch(t, rig.start(["serve", ...ANY_PORT]), "#/history");
    await waitUntil("it has failed workers", async () => String(await cells(page, "Failed workers")) === `${lost},0`);

    await rig.index(101, 200, ...rpcFlags(await rig.addNode()));
    await showView(page, "overview");
    await says(page, "Time left", "Done");
    const link = page.locator(".worker-counts a[href*=completed]");
    const counted = Number(await link.innerText());
    assert.ok(counted < (await rig.db.value("select count(*) from consumer_metrics where status = 'completed'")));
    await link.click();
    await page.getByText(`1 – ${counted} of ${counted}`).waitFor();
    assert.match(page.url(), new RegExp(`chain=${BUSY.chainId}`));
    assert.ok((await cells(page, "Worker")).every((text) => text.includes("run 3")));
  });

  test("lists every gap, with the blocks of each and of all", async (t) => {
    const rig = await setUpPool(t, new Chain({ head: 400 }));
    await rig.index(1, 300, ...rpcFlags(await rig.addNode()));
    // Of each five blocks, the last two are taken away.
    await rig.db.query(`with whole as (delete from coverage returning *)
      insert into coverage select (jsonb_populate_record(null::coverage,
        to_jsonb(one) || jsonb_build_object('from_block', n, 'to_block', n + 2))).*
      from (select * from whole limit 1) one, generate_series(1, 300, 5) n`);
    const page = await watch(t, rig.start(["serve", ...ANY_PORT]));
    await page.getByText("60 gaps, 120 blocks in all").click();
    const all = Array.from({ length: 60 }, (_, index) => `${5 * index + 4} – ${5 * index + 5} (2 blocks)`);
    const listed = () => page.locator(".gaps li").allInnerTexts();
    assert.deepEqual(await listed(), all.slice(0, 50));
    await page.getByRole("button", { name: "Next" }).click();
    await page.getByText("299 – 300").waitFor();
    assert.deepEqual(await listed(), all.slice(50));
    assert.deepEqual(page.complaints, []);
  });
});
