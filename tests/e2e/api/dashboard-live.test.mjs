// The dashboard in Chromium, watching and steering runs that are under way.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { answer, launchBrowser, showView, tabTo, watcherIn } from "../../support/browser.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { fastChain } from "../../support/rigs/follow-rig.mjs";
import { inEveryReceipt } from "../../support/mocks/lies.mjs";
import { failAt, stallAt } from "../../support/mocks/manners.mjs";
import { rpcFlags, setUpPool } from "../../support/rigs/pool-rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const LISTEN = ["--listen", "127.0.0.1:0"];

const browser = await launchBrowser();
after(() => browser.close());
const watch = watcherIn(browser);

const rowOf = (page, text) => page.getByRole("row").filter({ hasText: text });

/** One node's manners, each of which passes on to the next what it does not answer itself. */
const combined = (...all) => ({
  respond: (call, honest) => all.reduceRight((next, one) => () => one.respond(call, next), honest)(),
});

/** A follower whose chain grows until the test ends, on a pool of these names and manners. */
async function follow(t, mannersByName) {
  const chain = fastChain();
  const rig = await setUpPool(t, chain);
  const nodes = {};
  for (const [name, manners] of Object.entries(mannersByName)) nodes[name] = await rig.addNode(manners);
  const pool = Object.entries(nodes).map(([name, { url }]) => ({ name, url }));
  const run = rig.start([
    "--from",
    1,
    "--rpcs",
    rig.folder.write("rpcs.json", JSON.stringify(pool)),
    ...LISTEN,
  ]);
  const miner = setInterval(() => chain.mine(), 200);
  t.after(() => clearInterval(miner));
  return { ...rig, nodes, run };
}

/** Waits until `busy` has had many requests in a stretch in which `idle` had none, longer than any probe's pause. */
async function waitForSilence(idle, busy) {
  await waitUntil("an endpoint is left alone", async () => {
    const [idleHad, busyHad] = [idle.httpRequests, busy.httpRequests];
    await Promise.all([sleep(3000), waitUntil("the other is asked", () => busy.httpRequests > busyHad + 10)]);
    return idle.httpRequests === idleHad;
  });
}

describe("the dashboard of a live run", { concurrency: 4 }, () => {
  test("shows progress moving, and then that the run is done, with its totals", async (t) => {
    const { addNode, db, start } = await setUpPool(t);
    const [early, late] = [stallAt(100), stallAt(399)];
    const run = start([
      "--from",
      1,
      "--to",
      400,
      ...rpcFlags(await addNode(combined(early, late))),
      ...LISTEN,
    ]);
    const page = await watch(t, run);
    const shownNow = async () =>
      Number(/(\d+) of 400 blocks/.exec(await answer(page, "Progress").innerText())?.[1]);
    const storedNow = () => db.value("select coalesce(sum(to_block - from_block + 1), 0)::int from coverage");

    const before = await waitUntil("the page agrees with the database", async () => {
      const shown = await shownNow();
      return early.reached && shown === (await storedNow()) && shown;
    });
    await page.getByText("Backfilling").waitFor();
    await answer(page, "Data").getByText("Filling in").waitFor();
    await page.locator(".strip .missing").first().waitFor();
    early.release();
    await waitUntil("progress has moved", async () => (await shownNow()) > before);
    assert.ok((await shownNow()) < 400);
    assert.deepEqual(page.complaints, []);

    late.release();
    assertStatus(await run.finished, 0);
    const events = await db.value("select count(*) from events");
    const ending = page.getByRole("status").filter({ hasText: "ethidx has exited" });
    assert.match(await ending.innerText(), new RegExp(`^Done\\. On anvil, the run stored 400 blocks and ${events} events`));
    assert.match(await page.locator(".answers").innerText(), /100%\s+400 of 400 blocks\s+Time left\s+Done/);
    assert.equal(await page.locator("[role=alert], .stale, .disconnected, .strip :is(.missing, .partial)").count(), 0);
    assert.equal(await page.title(), "Done · Overview · ethidx");

    start(["serve", "--listen", new URL(page.url()).host]);
    await ending.waitFor({ state: "detached" });
    await answer(page, "Progress").getByText("400 of 400 blocks").waitFor();
    assert.match(await answer(page, "Data").innerText(), /Whole\s+Every stored block is proved by receipts/);
  });

  test("says when a run is lost, and recovers with `serve`", async (t) => {
    const { run, start } = await follow(t, { only: {} });
    const page = await watch(t, run);
    await page.getByText("Following").waitFor();
    run.kill("SIGKILL");
    await page
      .getByRole("alert")
      .filter({ hasText: /No answer from ethidx.*figures are from/ })
      .waitFor();
    await page.getByText("Disconnected").waitFor();

    start(["serve", "--listen", new URL(page.url()).host]);
    await answer(page, "Time left").getByText("Not running").waitFor();
    await page.getByRole("alert").waitFor({ state: "detached" });
  });

  test("an endpoint that is switched off by keyboard gets no requests, until it is switched on", async (t) => {
    const { nodes, run } = await follow(t, { first: {}, second: {} });
    const page = await watch(t, run, "#/endpoints");
    for (const name of ["first", "second"]) await rowOf(page, name).getByText("Ready").waitFor();
    // The busier one, which would certainly be asked again.
    const [name, other] = ["first", "second"].sort((a, b) => nodes[b].httpRequests - nodes[a].httpRequests);

    await tabTo(page.getByRole("switch", { name, checked: true }));
    await page.keyboard.press("Space");
    await rowOf(page, name).getByText("Off", { exact: true }).waitFor();
    await waitForSilence(nodes[name], nodes[other]);

    const had = nodes[name].httpRequests;
    await page.keyboard.press("Space");
    await page.getByRole("switch", { name, checked: true }).waitFor();
    await page.getByRole("switch", { name: other }).click();
    await waitUntil("it is asked again", () => nodes[name].httpRequests > had + 5);
    assert.deepEqual(page.complaints, []);
  });

  test("names a liar, takes an endpoint in its place without showing its key, and removes it", async (t) => {
    const dropsLogs = inEveryReceipt((receipt) => ({ ...receipt, logs: receipt.logs.slice(1) }));
    const { addNode, db, run } = await follow(t, { liar: dropsLogs });
    const page = await watch(t, run);
    await answer(page, "Endpoints")
      .getByText(/^liar /)
      .waitFor();
    assert.match(await answer(page, "Endpoints").innerText(), /1 of 1 at fault/);
    assert.deepEqual(page.complaints, []);

    await showView(page, "endpoints");
    await tabTo(page.getByRole("button", { name: "Add endpoint" }));
    await page.keyboard.press("Enter");
    await page.keyboard.type("ftp://127.0.0.1/\n");
    await page.getByRole("dialog").getByRole("alert").filter({ hasText: /http/ }).waitFor();

    const paths = new Set();
    const honest = await addNode({
      deliver: ({ request }, send) => paths.add(`${request.url} ${request.headers["x-key"]}`) && send(),
    });
    await page.getByLabel("URL").fill(`${honest.url}/path-secret`);
    await page.getByLabel("Header").fill("X-Key: header-secret");
    await page.getByLabel("Name").fill("honest");
    await page.keyboard.press("Enter");
    await rowOf(page, "honest").getByText("Ready").waitFor();
    await waitUntil("it serves blocks", () => honest.fetches().length > 0);
    assert.deepEqual([...paths], ["/path-secret header-secret"]);
    assert.doesNotMatch(await page.content(), /-secret/);

    const remove = page.getByRole("button", { name: "Remove liar" });
    await remove.click();
    await page.keyboard.press("Escape");
    await remove.click();
    assert.equal(await db.value("select count(*) from rpcs where not removed"), 2);
    await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
    await remove.waitFor({ state: "detached" });
    assert.deepEqual(await db.column("select name from rpcs where not removed"), ["honest"]);
  });

  test("a dead task is retried with its button, and its block is stored", async (t) => {
    const { addNode, assertStored, db, start } = await setUpPool(t);
    const [broken, keptAlive] = [failAt(7), stallAt(399)];
    const node = await addNode(combined(broken, keptAlive));
    const run = start(["--from", 1, "--to", 400, ...rpcFlags(node), ...LISTEN]);
    const page = await watch(t, run);
    await page.locator(".strip .dead").waitFor();
    await answer(page, "Data").getByRole("link", { name: "1 dead task" }).click();
    await page.getByRole("table", { name: "Dead tasks" }).getByText("disk read error").waitFor();
    await page.getByRole("table", { name: "Failures by cause" }).getByText("disk read error").waitFor();

    node.manners = keptAlive;
    await page.getByRole("button", { name: "Retry blocks 7" }).click();
    await page.getByText("No dead tasks").waitFor();
    await waitUntil("block 7 is stored", () =>
      db.value("select count(*) from events where block_number = 7"),
    );
    assert.deepEqual(page.complaints, []);
    keptAlive.release();
    assertStatus(await run.finished, 0);
    await assertStored(1, 400);
  });
});
