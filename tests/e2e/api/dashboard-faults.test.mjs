// The dashboard in Chromium, used to trace a fault to its endpoint and to retry what it cost.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { ANY_PORT } from "../../support/api.mjs";
import { button, cells, launchBrowser, showView, watcherIn } from "../../support/browser.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { failAt } from "../../support/mocks/manners.mjs";
import { fastChain, OUT_OF_ORDER } from "../../support/rigs/follow-rig.mjs";
import { rpcFlags, setUpPool } from "../../support/rigs/pool-rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const browser = await launchBrowser();
after(() => browser.close());
const watch = watcherIn(browser);

const distinct = (texts) => [...new Set(texts.map((text) => text.trim()))].sort();

describe("faults in the dashboard", { concurrency: 2 }, () => {
  test("tells two keys of one provider apart, says since when one is at fault, and lists its errors", async (t) => {
    const chain = fastChain();
    const rig = await setUpPool(t, chain);
    const nodes = [await rig.addNode(), await rig.addNode()];
    const pool = rig.folder.write("rpcs.json", JSON.stringify(nodes.map(({ url }) => ({ name: "provider", url }))));
    const page = await watch(t, rig.start(["--from", 1, "--rpcs", pool, ...ANY_PORT]), "#/endpoints");
    const miner = setInterval(() => chain.mine(), 200);
    t.after(() => clearInterval(miner));
    await page.getByText("Ready").nth(1).waitFor();
    const names = await Promise.all(nodes.map(async (node) => `provider #${(await rig.rowOf(node)).id}`));

    const brokenAt = Date.now();
    for (const node of nodes) node.manners = OUT_OF_ORDER;
    for (const name of names) {
      const since = page.getByRole("row").filter({ hasText: name }).getByText("At fault since").locator("time");
      assert.ok(Date.parse(await since.getAttribute("datetime")) >= brokenAt);
    }
    await showView(page, "overview");
    await page.getByText(/^provider #\d \(since \d\d:\d\d:\d\d\) is /).waitFor();

    const log = page.getByRole("table", { name: "Log of failures" });
    const untilLogged = (expected) =>
      waitUntil(`the log is of ${expected}`, async () => String(distinct(await cells(log, "Endpoint"))) === String(expected));
    for (const name of names) {
      await showView(page, "endpoints");
      await page.getByRole("link", { name: `of ${name}` }).click();
      await untilLogged([name]);
      await page.getByRole("link", { name: `${name}: clear this filter` }).waitFor();
    }
    await showView(page, "workers");
    await page.locator('td[data-label="Endpoint"]', { hasText: /^provider #\d$/ }).first().waitFor();
    assert.deepEqual(page.complaints, []);
  });

  test("a retried task awaits a run while the live one wants other blocks, and its notice then goes", async (t) => {
    const rig = await setUpPool(t);
    const node = await rig.addNode(failAt(7));
    assertStatus(await rig.run(["--from", 1, "--to", 20, ...rpcFlags(node)]), 3);
    const page = await watch(t, rig.start(["--from", 440, ...rpcFlags(node), ...ANY_PORT]), "#/errors");
    await waitUntil("the follower works", () => rig.db.value("select count(*) from events where block_number >= 440"));
    await button(page, "Retry blocks 7").click();
    const card = page.getByRole("region", { name: "Dead tasks" });
    await card.locator(".notice.warn", { hasText: /^Awaits a run\..*ethidx retry/ }).waitFor();
    await card.getByRole("table").getByText("Awaits a run").waitFor();

    node.manners = {};
    await rig.index(1, 20, ...rpcFlags(node));
    await card.getByText("No dead tasks").waitFor();
    await card.locator(".notice").waitFor({ state: "detached" });
    assert.deepEqual(page.complaints, []);
  });

  test("Retry closes the gap once an endpoint has its history again", async (t) => {
    const rig = await setUpPool(t, fastChain());
    const node = await rig.addNode(limited(refusalSaying("pruned history unavailable"), (call) => call.blocks?.[0] <= 10));
    const page = await watch(t, rig.start(["--from", 1, ...rpcFlags(node), ...ANY_PORT]));
    await page.getByText("1 gap, 10 blocks in all", { exact: true }).waitFor();
    await page.getByRole("link", { name: /dead task/ }).click();
    node.manners = {};
    await button(page, "Retry all").click();
    await page.getByText("No dead tasks").waitFor();
    await showView(page, "overview");
    await page.getByRole("group", { name: "Data" }).getByText("Whole").waitFor();
    await rig.assertStored(1, 60);
  });

  test("pages through errors, dead tasks and workers both ways, from the top", async (t) => {
    const rig = await setUpPool(t);
    assertStatus(await rig.run(["--from", 1, "--to", 20, ...rpcFlags(await rig.addNode(failAt(7)))]), 3);
    const multiply = (table, changes) =>
      rig.db.query(`insert into ${table} overriding system value
        select (jsonb_populate_record(null::${table}, to_jsonb(one) || jsonb_build_object(${changes}))).*
        from (select * from ${table} limit 1) one, generate_series(1001, 1150) n`);
    await multiply("failures", "'id', n, 'message', 'number ' || n");
    await multiply("dead_tasks", "'id', n, 'from_block', n, 'to_block', n");
    await multiply("consumer_metrics", "'execution', n, 'blocks', n");
    const page = await watch(t, rig.start(["serve", ...ANY_PORT]));

    const lists = [
      ["#/errors", "Log of failures", "Message", "Older", "Newer", /1150/, /1125/, /1100/],
      ["#/errors", "Dead tasks", "Blocks", "Next", "Previous", /1,150/, /1,130/, /1,110/],
      ["#/workers?sort=blocks", "Executions", "Blocks", "Next", "Previous", /1,150/, /1,100/, /1,050/],
    ];
    for (const [hash, name, column, on, back, first, second, third] of lists) {
      await page.goto(new URL(hash, page.url()).href);
      const table = page.getByRole("table", { name });
      for (const [press, top] of [[on, second], [on, third], [back, second], [back, first]]) {
        await button(page, press).click();
        await waitUntil(`${name} begins with ${top}`, async () => top.test((await cells(table, column))[0]));
        const { y } = await table.boundingBox();
        assert.ok(y > 0 && y < 400, `${name} begins at ${y}`);
      }
    }
    assert.deepEqual(page.complaints, []);
  });
});
