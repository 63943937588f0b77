// The dashboard's Data view in Chromium.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ANY_PORT } from "../../support/api.mjs";
import { dashboardOf, LAPTOP, launchBrowser, openPage, showView, tabTo } from "../../support/browser.mjs";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { eventLog, TOKENS, tokenTraffic } from "../../support/mocks/logs.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const TEXTS = [
  ...[MARKUP, "plain", "", "=1+1", " \t+1", "@a", "-x", "-5", "-1.5", "-.5", "-1.2.3", "-", "\uff1d1", "\u00a0=1"],
  ...["'a", "\ta", "a,b", "a;b", 'say "hi"\\', "two\nlines", "é", "safe\u202eexe.txt", "],[{:"],
];
const NOTE = "Note(string text)";
const ODD_VIEW = 'Odd "one"';
const SMALL_PHONE = { viewport: { width: 320, height: 640 }, hasTouch: true };
const BY_DAY = `select timestamptz '2024-03-01 UTC' + n * interval '1 day' as day, n as swaps, (n - 2) * 1e30 + 1 as wei
                from generate_series(9, 1, -1) n`;
const BY_NAME = "select * from (values ('a', 30), ('b', -10), (null, 15)) as t (name, amount)";

const traffic = tokenTraffic();
const notes = TEXTS.map((text) => eventLog(TOKENS[0], NOTE, [text]));
const chain = new Chain({ logs: (number, fork) => (number === 30 ? notes : traffic(number, fork)) });

/** Adds 2,000 typed views, and one whose columns are every keyword of SQL. */
const addViews = (db) =>
  db.query(`do $$ declare title text; more text; begin
    for title, more in
      select 'filler_' || lpad(n::text, 4, '0'), format('1 as field_%s_of', n) from generate_series(1, 2000) n
      union all select '${ODD_VIEW}', string_agg(format('7 as %I', word), ', ') || ', 7 as "camelCase"' from pg_get_keywords()
    loop
      execute format('create view decoded.%I as select 7 as chain_id, 7 as block_number, 7 as transaction_index, 7 as log_index, %s', title, more);
      execute format('comment on view decoded.%I is ''Made by ethidx''', title);
      insert into view_names select title, min(id) from declarations;
    end loop;
  end $$`);

const hashOf = (params) => `#/data?${new URLSearchParams(params)}`;
const button = (page, name) => page.getByRole("button", { name, exact: true });
const editor = (page) => page.getByRole("textbox", { name: "SQL" });
const result = (page) => page.getByRole("region", { name: "Result" });
const rowsOf = (page) =>
  page.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

/** Does something that sends a query, and waits until its answer is shown. */
async function answered(page, action) {
  await Promise.all([page.waitForResponse(/api\/sql/), action()]);
  await page.getByText("Loading the result").waitFor({ state: "detached" });
}

async function run(page, sql) {
  await editor(page).fill(sql);
  await answered(page, () => page.keyboard.press("Control+Enter"));
}

async function csvOf(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
  return readFileSync(await download.path(), "utf8");
}

/** How many pixels of the first chart have the colour of the theme's accent. */
const inkOf = (page) =>
  page.locator("canvas").first().evaluate((canvas) => {
    const accent = parseInt(getComputedStyle(canvas).getPropertyValue("--accent").slice(1), 16);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isAccent = (at) => data[at + 3] === 255 && (data[at] << 16) + (data[at + 1] << 8) + data[at + 2] === accent;
    return data.filter((_, at) => at % 4 === 0 && isAccent(at)).length;
  });

test("the Data view", async (t) => {
  const rig = await setUp(t, { chain });
  const abi = rig.folder.write("notary.json", JSON.stringify([`event ${NOTE}`]));
  const [browser] = await Promise.all([launchBrowser(), rig.index(1, 30, "--abi", abi, "--projection", "erc20", "--partial")]);
  t.after(() => browser.close());
  await addViews(rig.db);
  const login = ["--reader-db", (await rig.succeed(["reader", "web"])).stdout.trim()];
  const serve = (flags, options) => dashboardOf(rig.start(["serve", ...ANY_PORT, ...flags], options));
  const url = await serve(login);

  /** Chromium itself logs each reply of a status in `refusals`, and each read of a canvas by a test. */
  async function assertCalm(page, refusals = []) {
    const isExpected = (text) => /willReadFrequently/.test(text) || refusals.some((status) => text.includes(`status of ${status}`));
    assert.deepEqual(page.complaints.filter((text) => !isExpected(text)), []);
    await page.close();
  }

  const onPage = (name, params, body, { screen = LAPTOP, refusals } = {}) =>
    t.test(name, async () => {
      const page = await openPage(browser, `${url}/${hashOf(params)}`, screen);
      await body(page);
      await assertCalm(page, refusals);
    });

  await onPage("lists thousands of tables by kind, and searches names and columns", {}, async (page) => {
    const names = () => page.locator(".relation-name").allInnerTexts();
    const views = await rig.db.value("select count(*) from served_relations where kind = 'view'");
    await page.getByRole("group", { name: "Projections" }).getByText("erc20_balances").waitFor();
    await page.getByRole("group", { name: "Chain data" }).getByText("events", { exact: true }).waitFor();
    await page.getByRole("group", { name: "Typed views" }).getByText(views.toLocaleString("en")).waitFor();
    const before = (await names()).length;
    assert.ok(views > 2000 && before < 100);
    await button(page, "Show 200 more").click();
    await waitUntil("more are listed", async () => (await names()).length === before + 200);

    await editor(page).fill("select 'unfinished");
    for (const [search, found] of [["FILLER 1999", "filler_1999"], ["field_77_of", "filler_0077"], ["absent", ""], ["erc20_bal", "erc20_balances"]]) {
      await page.getByRole("searchbox").fill(search);
      await waitUntil(`${search} finds ${found}`, async () => String(await names()) === found);
    }
    await button(page, "Columns of erc20_balances").click();
    assert.match(await page.locator(".relation dl").innerText(), /holder\s+text[^]*balance\s+numeric/);
    await showView(page, "workers");
    await showView(page, "data");
    assert.equal(await editor(page).inputValue(), "select 'unfinished");
  });

  await onPage("gives a table a first query that runs", {}, async (page) => {
    async function choose(name) {
      await page.getByRole("searchbox").fill(name);
      await answered(page, () => button(page, name).click());
      assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], name);
      return rowsOf(page);
    }
    const transfers = await choose("erc20_transfer");
    assert.match(await editor(page).inputValue(), /"from",\s+"to",\s+value\nfrom decoded.erc20_transfer\norder by .*\nlimit 100$/);
    const newest = await rig.db.column("select value::text from decoded.erc20_transfer order by block_number desc, log_index desc limit 100");
    assert.deepEqual(transfers.map((row) => row.at(-1)), newest);
    // A keyword such as `user` would run without its quotes too, and give something else.
    assert.deepEqual(new Set((await choose(ODD_VIEW))[0]), new Set(["7"]));
    for (const name of ["chains", "events", "native_transfers", "erc20_balances"]) await choose(name);
  });

  await onPage("offers the recipes, and runs by keyboard", {}, async (page) => {
    const markdown = readFileSync(join(REPOSITORY, "docs/guides/recipes.md"), "utf8");
    const recipes = [...markdown.matchAll(/```sql\n([^`]*)\n```/g)];
    const examples = page.getByRole("group", { name: "Examples" }).getByRole("button");
    await examples.first().waitFor();
    assert.equal(await examples.count(), recipes.length);
    for (const [index, { 1: sql, index: at }] of recipes.entries()) {
      await answered(page, () => examples.nth(index).click());
      assert.equal(await editor(page).inputValue(), sql);
      const heading = [...markdown.slice(0, at).matchAll(/^##+ (.*)/gm)].at(-1)[1];
      assert.ok((await examples.nth(index).innerText()).startsWith(heading), heading);
    }
    await answered(page, () => button(page, "A marketplace's sales").click());
    assert.match(await page.getByRole("alert").innerText(), /"sales" does not exist[^]*docs\/guides\/recipes.md/);

    await editor(page).fill("select 1");
    await answered(page, () => page.keyboard.press("Meta+Enter"));
    await page.keyboard.type("2");
    await page.getByText("Edited since the last run").waitFor();
    await tabTo(button(page, "Run"));
    await answered(page, () => page.keyboard.press("Enter"));
    assert.deepEqual(await rowsOf(page), [["12"]]);
    await answered(page, () => page.keyboard.press("Enter"));
    await answered(page, () => page.goBack());
    assert.deepEqual([await rowsOf(page), await editor(page).inputValue()], [[["1"]], "select 1"]);
  }, { refusals: [400] });

  await onPage("rounds no number in the table or the CSV", {}, async (page) => {
    const json = '{"a": [9007199254740993, 1.10], "b": "]\\""}';
    await run(page, `select 9007199254740993 as n, -9223372036854775807 as n, ${2n ** 255n} as "=big", '${json}'::jsonb as j,
                            array[9007199254740993] as a, '"5"'::jsonb as s, null as nothing, true as yes`);
    const numbers = ["9007199254740993", "-9223372036854775807", `${2n ** 255n}`];
    assert.deepEqual(await rowsOf(page), [[...numbers, json, "[9007199254740993]", '"5"', "null", "true"]]);
    const line = `${numbers},"${json.replaceAll('"', '""')}",[9007199254740993],"""5""",,true`;
    assert.equal(await csvOf(page), `n,n,"'=big",j,a,s,nothing,yes\n${line}\n`);
  });

  await onPage("keeps text from the chain as text, and writes the CSV that export does", {}, async (page) => {
    const exported = (await rig.succeed(["export", "--event", "Note"])).stdout;
    const columns = exported.split("\n")[0].replace("block_timestamp", `to_char(block_timestamp, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as block_timestamp`);
    await run(page, `select ${columns} from events where event_name = 'Note' order by log_index`);
    assert.ok(exported.includes(`"'=1+1"`));
    assert.equal(await csvOf(page), exported);

    await run(page, `select param_1 as "${MARKUP}", 1 as "<b>" from events where event_name = 'Note' order by log_index`);
    const texts = (await rowsOf(page)).map(([text]) => text);
    assert.deepEqual([texts[0], ...texts.slice(-2)], [MARKUP, "safe\\u202eexe.txt", "],[{:"]);
    assert.equal(await page.locator("main img, main b").count(), 0);
    await page.getByRole("link", { name: "Chart" }).click();
    await page.locator(".bars").getByText(MARKUP).waitFor();
    assert.equal(await page.locator("main img, main b").count(), 0);
  });

  await onPage("pages through 10,000 rows, and says that there were more", {}, async (page) => {
    await run(page, "select n, repeat('ab', 100) as long from generate_series(1, 20000) n");
    assert.match(await result(page).innerText(), /10,000 rows in [^]*cut short after 10,000 rows/);
    assert.equal((await rowsOf(page)).length, 100);
    await button(page, "Last").click();
    await page.getByText("9,901 – 10,000 of 10,000").waitFor();
    assert.equal((await rowsOf(page)).at(-1)[0], "10000");
    await button(page, "Show all 200 characters").first().click();
    await page.getByText("ab".repeat(100)).waitFor();
    assert.equal((await csvOf(page)).split("\n").length, 10_002);

    await run(page, "select n, n * n as square from generate_series(1, 10000) n");
    await page.getByText("1 – 100 of 10,000").waitFor();
    assert.doesNotMatch(await result(page).innerText(), /cut short/);
    await page.getByRole("link", { name: "Chart" }).click();
    await page.getByRole("img", { name: /^square: 10,000 points/ }).waitFor();
    await run(page, "select 1 where false");
    await page.getByText("The query gave no rows").waitFor();
  });

  await onPage("shows only what belongs to the last query", { sql: "select 1" }, async (page) => {
    await result(page).waitFor();
    await run(page, "\nselect absent");
    assert.match(await page.getByRole("alert").innerText(), /"absent" does not exist \(line 2\)/);
    assert.equal(await result(page).count(), 0);

    const held = gate();
    await page.route(/api\/sql/, (route) => held.opened.then(() => route.continue()), { times: 1 });
    await editor(page).fill("select 'slow'");
    await Promise.all([page.waitForRequest(/api\/sql/), button(page, "Run").click()]);
    await page.getByText("Loading the result").waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
    await run(page, "select 'quick'");
    await Promise.all([page.waitForEvent("requestfinished", (request) => /api\/sql/.test(request.url())), held.open()]);
    await page.waitForResponse(/api\/status/);
    assert.deepEqual(await rowsOf(page), [["quick"]]);
  }, { refusals: [400] });

  await onPage("waits for a query as long as the server does", {}, async (page) => {
    await run(page, "select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b");
    assert.match(await page.getByRole("alert").innerText(), /time limit/);
  }, { refusals: [503] });

  await onPage("charts times and categories", { sql: BY_DAY, show: "chart" }, async (page) => {
    await page.getByRole("img", { name: /^swaps: 9 points/ }).waitFor();
    await page.getByRole("checkbox", { name: "swaps" }).click();
    await page.getByRole("img", { name: /^swaps/ }).waitFor({ state: "detached" });
    await waitUntil("the line is drawn", async () => (await inkOf(page)) > 100);
    await button(page, "Use the dark theme").click();
    await waitUntil("the line has the dark theme's colour", async () => (await inkOf(page)) > 100);
    await tabTo(page.getByRole("img", { name: /^wei/ }));
    await page.keyboard.press("ArrowLeft");
    await page.getByText(`${7n * 10n ** 30n + 1n} at 2024-03-10T00:00:00+00:00`).waitFor();

    await run(page, BY_NAME);
    assert.deepEqual(await page.locator(".bars dt").allInnerTexts(), ["a", "b", "null"]);
    const places = await page.locator(".bar span").evaluateAll((bars) => bars.map(({ style }) => [style.marginLeft, style.width]));
    assert.deepEqual(places, [["25%", "75%"], ["0%", "25%"], ["25%", "37.5%"]]);
    await run(page, "select 'no number'");
    await page.getByText("There is nothing to chart").waitFor();
  });

  for (const isSecure of [true, false]) {
    await onPage(`shares a link ${isSecure ? "with" : "without"} the clipboard's API`, {}, async (page) => {
      // Loopback counts as secure. Any other address over plain HTTP lacks this.
      if (!isSecure) await page.evaluate(() => delete Navigator.prototype.clipboard);
      const sql = `${BY_DAY} -- 100% é & ?#+ ${isSecure}\n`;
      await run(page, sql);
      await page.getByRole("link", { name: "Chart" }).click();
      await page.getByLabel("Against").selectOption("swaps");
      await page.getByRole("img", { name: /^swaps/ }).waitFor({ state: "detached" });
      await button(page, "Copy link").click();
      await button(page, "Copied").waitFor();
      await editor(page).fill("");
      await page.keyboard.press("Control+V");
      const link = await waitUntil("the link is pasted", () => editor(page).inputValue());

      const other = await openPage(browser, link);
      await other.getByRole("img", { name: /^wei: 9 points/ }).waitFor();
      assert.deepEqual([await editor(other).inputValue(), await other.getByLabel("Against").inputValue()], [sql, "swaps"]);
      await assertCalm(other);
    });
  }

  await onPage("fits 320 pixels", {}, async (page) => {
    const overflowing = () =>
      [document.documentElement, ...document.querySelectorAll("nav, .card, .relations")]
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => element.className || element.tagName);
    await answered(page, () => button(page, "events").click());
    assert.ok((await editor(page).boundingBox()).y > 0, "the editor has come into view");
    assert.deepEqual(await page.evaluate(overflowing), []);
    await page.getByRole("link", { name: "Chart" }).click();
    for (const sql of [BY_DAY, `select repeat('w', 200), 2::numeric ^ 255 as ${"n".repeat(60)} from generate_series(1, 10001)`]) {
      await run(page, sql);
      await page.locator("canvas, .bars").first().waitFor();
      assert.deepEqual(await page.evaluate(overflowing), [], sql);
    }
  }, { screen: SMALL_PHONE });

  await t.test("says how to set up a login", async () => {
    const page = await openPage(browser, `${await serve([])}/${hashOf({ sql: "select 1" })}`);
    const help = await page.getByRole("region", { name: "Setting up SQL" }).innerText();
    assert.match(help, /make one with ethidx reader NAME[^]*ethidx serve --reader-db URL/);
    await button(page, "events").waitFor();
    await assertCalm(page, [503]);
  });

  await t.test("the read token opens this view alone, and a link outlasts the sign-in", async () => {
    const env = { ETHIDX_API_TOKEN: "a-long-enough-token-for-a-test", ETHIDX_READ_TOKEN: "a-long-enough-token-that-only-reads" };
    const address = await serve(login, { env });
    const page = await openPage(browser, `${address}/${hashOf({ sql: BY_NAME, show: "chart" })}`);
    const signIn = (token) => page.getByLabel("Token", { exact: true }).fill(token).then(() => page.keyboard.press("Enter"));
    const tabs = () => page.locator("nav a").allInnerTexts();
    await signIn(env.ETHIDX_READ_TOKEN);
    await page.locator(".bars").waitFor();
    await button(page, "events").waitFor();
    assert.deepEqual(await tabs(), ["Data"]);
    assert.equal(await page.locator(".notice, .stale, .disconnected").count(), 0);
    assert.ok(!page.url().includes(env.ETHIDX_READ_TOKEN));

    await page.goto(`${address}/#/endpoints`);
    await page.waitForURL(/#\/data$/);
    await page.reload();
    await run(page, "select current_user");
    assert.deepEqual([await rowsOf(page), await page.title()], [[["web"]], "Data · ethidx"]);

    await button(page, "Forget the token").click();
    await signIn(env.ETHIDX_API_TOKEN);
    await result(page).waitFor();
    assert.ok((await tabs()).includes("Endpoints"));
    await assertCalm(page, [401, 403]);
  });
});
