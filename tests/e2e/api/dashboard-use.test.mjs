// The dashboard in Chromium, as a tool: its links, copies, pages and controls, over stored runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ANY_PORT, apiOf } from "../../support/api.mjs";
import { button, cells, LAPTOP, launchBrowser, openPage, showView } from "../../support/browser.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { FAST } from "../../support/rigs/follow-rig.mjs";
import { rpcFlags, setUpPool, transfers } from "../../support/rigs/pool-rig.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const NARROW = { viewport: { width: 320, height: 640 }, hasTouch: true };
const TOKEN = "a-long-enough-token-for-a-test";

const local = new Chain({ logs: (number) => transfers(2, number) });
const known = new Chain({ chainId: FAST.id, logs: (number) => transfers(1, number) });

const untilFirst = (page, label, text) =>
  waitUntil(`the first ${label} is ${text}`, async () => (await cells(page, label))[0] === text);

/** Presses a button at the foot of a long list, and asserts that the list's head comes into view. */
async function turn(page, name, table) {
  await button(page, name).click();
  const [head, bar] = [page.getByRole("table", { name: table }).locator("thead"), page.locator(".top-bar")];
  await page.locator(".loading").waitFor({ state: "detached" });
  const { y } = await head.boundingBox();
  assert.ok(y >= (await bar.boundingBox()).height - 1 && y < LAPTOP.viewport.height, `${table} begins at ${y}`);
}

test("the dashboard in use", async (t) => {
  const rig = await setUpPool(t, local);
  const [browser] = await Promise.all([launchBrowser(), rig.index(1, 100, ...rpcFlags(await rig.addNode()))]);
  t.after(() => browser.close());
  const api = await apiOf(rig.start(["serve", ...ANY_PORT]));

  const onPage = (name, hash, body, options = LAPTOP) =>
    t.test(name, async () => {
      const page = await openPage(browser, `${api.url}/${hash}`, options);
      await body(page);
      assert.deepEqual(page.complaints, []);
      await page.close();
    });

  await onPage("a chart's mean is the figure in its run's row", "#/history", async (page) => {
    for (const span of ["Newest run", "1 h"]) {
      await page.getByRole("link", { name: span }).click();
      await page.locator("[aria-current=true]", { hasText: span }).waitFor();
      await page.locator(".loading").waitFor({ state: "detached" });
      const reading = await page.getByRole("region", { name: "Blocks a second" }).locator(".reading").innerText();
      assert.deepEqual([/^mean (\S+)/.exec(reading)[1]], await cells(page, "Blocks/s"));
    }
  });

  await onPage("a link to events gives the same rows after a second chain is indexed", "#/events", async (page) => {
    await untilFirst(page, "Block", "100");
    const [link, rows] = [page.url(), await cells(page, "Transaction")];
    assert.match(link, /#\/events\?chain=31337$/);
    await rig.index(1, 30, ...rpcFlags(await rig.addNode({}, known)));
    await page.goto("about:blank");
    await page.goto(link);
    await page.getByLabel("Chain").waitFor();
    await untilFirst(page, "Block", "100");
    assert.deepEqual(await cells(page, "Transaction"), rows);
    assert.equal(await page.locator("a[target]").count(), 0, "a local chain has no explorer");
  });

  await onPage("links to a known chain's explorer", `#/events?chain=${FAST.id}`, async (page) => {
    await untilFirst(page, "Block", "30");
    const [{ address, transactionHash }] = known.logsBetween(30, 30);
    const links = page.locator("tbody tr").first().getByRole("link", { name: "Open on sepolia.arbiscan.io" });
    assert.deepEqual(
      await links.evaluateAll((all) => all.map(({ href, rel }) => `${href} ${rel}`)),
      [`address/${address}`, `tx/${transactionHash}`, "block/30"].map(
        (path) => `https://sepolia.arbiscan.io/${path} noreferrer`,
      ),
    );
    assert.ok(await page.locator(".table-frame").evaluate((frame) => frame.scrollWidth <= frame.clientWidth));
  });

  for (const isSecure of [true, false]) {
    await onPage(`copies whole values ${isSecure ? "with" : "without"} the clipboard's API`, "#/events", async (page) => {
      if (!isSecure) await page.evaluate(() => delete Navigator.prototype.clipboard);
      async function pasted(copy) {
        await copy.click();
        await button(page, "Copied").first().waitFor();
        const field = page.getByRole("textbox", { name: "Transaction" });
        await field.fill("");
        await field.press("Control+V");
        await button(page, "Copied").waitFor({ state: "detached" });
        return field.inputValue();
      }
      const { transactionHash, blockHash } = local.logsBetween(100, 100).at(-1);
      assert.equal(await pasted(page.locator('td[data-label="Transaction"] button').first()), transactionHash);
      await page.locator(".opener").first().click();
      assert.equal(await pasted(button(page, "Copy Block hash")), blockHash);
    });
  }

  const inTokyo = { ...LAPTOP, timezoneId: "Asia/Tokyo" };
  const showsPlaceAndTime = async (page) => {
    await untilFirst(page, "Block", "100");
    assert.deepEqual((await cells(page, "Log index")).slice(0, 4), ["1", "0", "1", "0"]);
    await page.getByText("Times are in Asia/Tokyo.").waitFor();
    assert.equal((await cells(page, "Time"))[0], "15 Nov 2023, 07:33");
    await page.getByText(/what --event takes \(a name, a signature, a declaration or a topic\), or a view's name/).waitFor();
    await showView(page, "workers");
    await page.getByText("times in Asia/Tokyo").waitFor();
  };
  await onPage("shows the log index, the time zone and what a search takes", "#/events", showsPlaceAndTime, inTokyo);

  await onPage("finds events by what --event takes, and by a view's name", "#/events", async (page) => {
    const declaration = "event Transfer(address indexed src, address indexed dst, uint wad);";
    for (const [index, text] of [declaration, "Transfer(address,address,uint)", "erc20_transfer"].entries()) {
      await page.getByLabel("Event", { exact: true }).fill(text);
      await page.getByLabel("To block").fill(String(50 + index));
      await page.keyboard.press("Enter");
      await untilFirst(page, "Block", String(50 + index));
    }
  });

  await onPage("pages through events both ways, from the top", "#/events", async (page) => {
    await untilFirst(page, "Block", "100");
    for (const [name, block] of [["Older", 88], ["Older", 75], ["Older", 63], ["Newer", 75]]) {
      await turn(page, name, "Events");
      await untilFirst(page, "Block", String(block));
    }
    await page.reload();
    for (const block of ["88", "100"]) {
      await turn(page, "Newer", "Events");
      await untilFirst(page, "Block", block);
    }
    assert.equal(await button(page, "Newer").getAttribute("aria-disabled"), "true");
  });

  await t.test("a search shows that it is loading, and not the error of the one before", async () => {
    const page = await openPage(browser, `${api.url}/#/events?contract=0x12`);
    await page.getByRole("alert").waitFor();
    for (const block of ["40", "20"]) {
      const slow = gate();
      await page.route(new RegExp(`to_block=${block}`), (route) => slow.opened.then(() => route.continue()));
      await page.getByRole("textbox", { name: "Contract" }).fill("");
      await page.getByLabel("To block").fill(block);
      await page.keyboard.press("Enter");
      await page.getByText("Loading the events…").waitFor();
      assert.equal(await page.getByRole("alert").count(), 0);
      slow.open();
      await untilFirst(page, "Block", block);
      assert.equal(await page.locator(".loading").count(), 0);
    }
    await page.close();
  });

  const suitsAThumb = async (page) => {
    const lacking = await page.getByLabel("Chain").evaluate((select) => {
      const { width, right } = select.getBoundingClientRect();
      const free = select.parentElement.appendChild(select.cloneNode(true));
      free.style.cssText = "position: fixed; width: auto; max-width: none";
      const needed = free.getBoundingClientRect().width;
      free.remove();
      return Math.max(0, needed - width, right - innerWidth);
    });
    assert.equal(lacking, 0);
    const { width, height } = await page.getByRole("switch").boundingBox();
    assert.ok(width >= 44 && height >= 44, `a switch is ${width} by ${height}`);
    await showView(page, "events");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), NARROW.viewport.width);
  };
  await onPage("at 320 px the chain's name is whole, and a switch suits a thumb", `#/endpoints?chain=${FAST.id}`, suitsAThumb, NARROW);

  await t.test("signing out reaches every tab", async () => {
    const { url } = await apiOf(rig.start(["serve", ...ANY_PORT], { env: { ETHIDX_API_TOKEN: TOKEN } }));
    const profile = await browser.newContext(LAPTOP);
    const first = await openPage(profile, url);
    await first.getByLabel("Token").fill(TOKEN);
    await first.keyboard.press("Enter");
    await first.getByText("100 of 100 blocks").waitFor();
    const second = await openPage(profile, url);
    await second.getByText("100 of 100 blocks").waitFor();
    await button(first, "Forget the token").click();
    for (const page of [first, second]) await page.getByText("This ethidx needs its token").waitFor();
    assert.doesNotMatch(await second.content(), /of 100 blocks/);
    await profile.close();
  });
});
