// The dashboard in Chromium, served over a database whose run has ended.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { cells, dashboardOf, LAPTOP, launchBrowser, openPage, PHONE, showView, tabTo, VIEWS } from "../../support/browser.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { eventLog, TOKENS } from "../../support/mocks/logs.mjs";
import { setUpPool, transfers } from "../../support/rigs/pool-rig.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { waitUntil } from "../../support/wait.mjs";

const MARKUP = `<img src=x onerror=alert(1)><script>alert(2)</script>`;
const NOTE = "Note(string text, string reversed, string long)";
const NOTARY = madeUpAddress("notary", 0);
const LAST_BLOCK = 120;

const note = eventLog(NOTARY, NOTE, [MARKUP, "safe\u202Eexe.txt", "W".repeat(5000)]);
const chain = new Chain({ logs: (number) => (number === LAST_BLOCK ? [note] : transfers(2, number)) });

/** Leaves blocks 1 to 10 dead, with markup in an event, in an endpoint's name and in its errors. */
async function store({ addNode, folder, run }) {
  const pruned = refusalSaying(`pruned history unavailable ${MARKUP}`);
  const { url } = await addNode(limited(pruned, (call) => call.blocks?.[0] <= 10));
  const rpcs = folder.write("rpcs.json", JSON.stringify([{ name: MARKUP, url }]));
  const abi = folder.write("notary.json", JSON.stringify([`event ${NOTE}`]));
  assertStatus(await run(["--from", 1, "--to", LAST_BLOCK, "--rpcs", rpcs, "--abi", abi]), 3);
}

const serve = (rig, options) => dashboardOf(rig.start(["serve", "--listen", "127.0.0.1:0"], options));

async function waitForCells(page, label, expected) {
  const isThere = async () => String(await cells(page, label)) === String(expected);
  await waitUntil(`the column ${label} is ${expected}`, isThere);
}

test("the dashboard of a stored run", async (t) => {
  const rig = await setUpPool(t, chain);
  const [browser] = await Promise.all([launchBrowser(), store(rig)]);
  t.after(() => browser.close());
  const url = await serve(rig);

  /** A test on a page of its own, which must end with no complaint. */
  const onPage = (name, hash, body, screen = LAPTOP) =>
    t.test(name, async () => {
      const page = await openPage(browser, `${url}/${hash}`, screen);
      await body(page);
      assert.deepEqual(page.complaints, []);
      await page.close();
    });

  await onPage("says what is missing, and that a retry needs a run", "", async (page) => {
    await page.getByText("110 of 120 blocks").waitFor();
    assert.match(await page.getByRole("group", { name: "Time left" }).innerText(), /Not running/);
    await page.getByText("1 gap", { exact: true }).click();
    await page.getByText("1 – 10", { exact: true }).waitFor();
    await page.getByRole("link", { name: /dead task/ }).click();
    await page.getByRole("button", { name: "Retry all" }).click();
    await page.getByRole("status").filter({ hasText: "ethidx retry" }).waitFor();
  });

  await onPage("shows hostile text as text in every view", "#/events", async (page) => {
    await page.getByRole("button", { name: "Note" }).click();
    const [, text, reversed, long] = await page.locator(".event-detail dd").allInnerTexts();
    assert.deepEqual([text, reversed], [MARKUP, "safe\\u202eexe.txt"]);
    assert.match(long, /^W{4096}… \(cut short\)$/);
    assert.match(await page.locator(".event-detail").innerText(), /Decoded with your ABI \(notary\)/);
    for (const view of VIEWS.filter((name) => name !== "history" && name !== "data")) {
      await showView(page, view);
      await page.getByText(MARKUP).first().waitFor();
      assert.equal(await page.locator("main img, main script").count(), 0, view);
    }
  });

  await onPage(
    "searches events, pages through them, and keeps its place in the URL",
    "#/events",
    async (page) => {
      await page.getByLabel("Contract").fill(TOKENS[0]);
      await page.getByLabel("Event", { exact: true }).fill("Transfer");
      await page.getByLabel("To block").fill("1_00");
      await page.keyboard.press("Enter");
      const logs = chain.logsBetween(11, 100).filter((log) => log.address === TOKENS[0]);
      const blocks = logs.map((log) => Number(log.blockNumber)).reverse();
      await waitForCells(page, "Block", blocks.slice(0, 25));
      assert.match((await cells(page, "Parameters"))[0], /^from 0x\w+…\w+\s+to 0x\w+…\w+\s+value \d+$/);
      await page.getByRole("button", { name: "Older" }).click();
      await waitForCells(page, "Block", blocks.slice(25, 50));
      await page.reload();
      await waitForCells(page, "Block", blocks.slice(25, 50));
      assert.equal(await page.getByLabel("Contract").inputValue(), TOKENS[0]);

      await page.locator(`a[title="${logs.at(-26).transactionHash}"]`).click();
      await waitForCells(page, "Block", [blocks[25], blocks[25]]);
      await page.getByLabel("Event", { exact: true }).fill("Note");
      await page.keyboard.press("Enter");
      await page.getByText("No stored event matches").waitFor();
    },
  );

  await onPage("reaches every view, sorts workers and reads a chart by keyboard", "", async (page) => {
    async function press(locator, key = "Enter") {
      await tabTo(locator);
      await page.keyboard.press(key);
    }
    for (const view of VIEWS) {
      await press(page.locator(`nav a[href="#/${view}${view === "events" ? "?chain=31337" : ""}"]`));
      await waitUntil(
        `${view} is shown`,
        async () => (await page.title()).toLowerCase() === `${view} · ethidx`,
      );
    }
    await showView(page, "events");
    await press(page.getByRole("button", { name: "Note" }));
    await page.getByRole("heading", { name: "Raw log" }).waitFor();

    await showView(page, "workers");
    const blocks = await rig.db.column("select blocks from consumer_metrics order by blocks desc");
    assert.ok(new Set(blocks).size > 1, "the executions differ");
    await press(page.getByRole("button", { name: "Blocks" }));
    await waitForCells(page, "Blocks", blocks);
    await page.keyboard.press("Enter");
    await waitForCells(page, "Blocks", [...blocks].reverse());

    await showView(page, "history");
    await press(page.getByRole("img", { name: /^Blocks a second: mean/ }), "ArrowLeft");
    await page.getByRole("img", { name: /^Blocks a second: [\d.,]+ at \d\d:/ }).waitFor();
  });

  const fits = async (page) => {
    const overflowing = () =>
      [document.documentElement, ...document.querySelectorAll(".table-frame")]
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => `${element.tagName} by ${element.scrollWidth - element.clientWidth} px`);
    for (const view of VIEWS) {
      await showView(page, view);
      if (view === "events") await page.getByRole("button", { name: "Note" }).click();
      assert.deepEqual(await page.evaluate(overflowing), [], view);
    }
  };
  await onPage("fits a phone's width in every view", "", fits, PHONE);

  await onPage("follows the system's theme, and remembers a choice", "", async (page) => {
    const waitForScheme = (scheme) =>
      waitUntil(`the page is ${scheme}`, () =>
        page.evaluate((name) => getComputedStyle(document.body).colorScheme === name, scheme),
      );
    await waitForScheme("light");
    await page.emulateMedia({ colorScheme: "dark" });
    await waitForScheme("dark");
    await page.getByRole("button", { name: "Use the light theme" }).click();
    await page.reload();
    await page.getByRole("button", { name: "Use the dark theme" }).waitFor();
    await waitForScheme("light");
  });

  await onPage("stops asking each second while the tab is hidden", "", async (page) => {
    // A headless page is never really hidden.
    const hide = (value) => Object.defineProperty(document, "hidden", { value, configurable: true });
    const asked = () => page.evaluate(() => performance.getEntriesByType("resource").length);
    await page.getByText("110 of 120 blocks").waitFor();
    await page.evaluate(hide, true);
    await waitUntil("it has gone quiet", async () => (await asked()) === (await sleep(1500).then(asked)));
    await Promise.all([page.waitForRequest(/api\/status/), page.evaluate(hide, false)]);
  });

  await t.test("names the cause of a bad search, and of a bad link", async () => {
    const page = await openPage(browser, `${url}/#/events?contract=0x12`);
    await page
      .getByRole("alert")
      .filter({ hasText: /Could not load the events:.*contract/ })
      .waitFor();
    await page.goto(`${url}/#/overview?chain=nowhere`);
    await page.getByText("This database has no such chain").waitFor();
    await page.goto(`${url}/#/nothing`);
    await page.getByText("There is no such view").waitFor();
    await page.close();
  });

  await t.test("asks for the token once, and can forget it", async () => {
    const token = "a-long-enough-token-for-a-test";
    const page = await openPage(browser, await serve(rig, { env: { ETHIDX_API_TOKEN: token } }));
    await page.getByLabel("Token").fill("another");
    await page.keyboard.press("Enter");
    await page.getByText("That token was refused.").waitFor();
    await page.keyboard.type(`${token}\n`);
    await page.getByText("110 of 120 blocks").waitFor();
    await page.reload();
    await page.getByText("110 of 120 blocks").waitFor();
    assert.ok(!page.url().includes(token));
    await page.getByRole("button", { name: "Forget the token" }).click();
    await page.getByLabel("Token").waitFor();
    await page.close();
  });

  await t.test("says that an empty database is empty", async (subtest) => {
    const empty = await setUpPool(subtest);
    assertStatus(await empty.run(["migrate"]), 0);
    const page = await openPage(browser, await serve(empty));
    await page.getByText("Nothing has been indexed yet").waitFor();
    assert.deepEqual(page.complaints, []);
  });
});
