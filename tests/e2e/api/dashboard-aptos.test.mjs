// The dashboard in Chromium, over an Aptos chain.
import assert from "node:assert/strict";
import { test } from "node:test";
import { moduleEvent } from "../../support/mocks/aptos-chain.mjs";
import { marketChain, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { dashboardOf, launchBrowser, openPage, showView, VIEWS } from "../../support/browser.mjs";
import { waitUntil } from "../../support/wait.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";

test("the dashboard shows and searches the events of an Aptos chain", async (t) => {
  const { chain, emit, buys } = marketChain();
  emit(buys, 2, 10);
  chain.add([moduleEvent("0x1::notes::Noted<u8>", { text: MARKUP, token: { inner: "0xa" } })]);
  chain.add([moduleEvent("0x1::notes::Long", { text: "W".repeat(20_000) })]);
  const rig = await setUpAptos(t, chain);
  const [browser] = await Promise.all([launchBrowser(), rig.succeed(["--chain", "aptos", "--from", 0, "--to", 22])]);
  t.after(() => browser.close());
  const page = await openPage(browser, await dashboardOf(rig.start(["serve", "--listen", "127.0.0.1:0"])));
  for (const view of VIEWS) await showView(page, view);
  await showView(page, "events");

  const untilVersions = (expected) =>
    waitUntil(
      `the versions are ${expected}`,
      async () => String(await page.locator('td[data-label="Version"]').allInnerTexts()) === expected,
    );
  await untilVersions("22,21,20,10");
  assert.match(await page.locator("tbody").innerText(), /too many to show/);
  await page.getByRole("button", { name: "notes::Noted" }).click();
  const detail = await page.locator(".event-detail").innerText();
  for (const text of [MARKUP, '{"inner":"0xa"}', "1::notes::Noted<u8>"]) assert.ok(detail.includes(text), text);

  await page.getByLabel("Event", { exact: true }).fill("Bought");
  await page.getByLabel("From version").fill("15");
  await page.getByRole("button", { name: "Search" }).click();
  await untilVersions("20");
  assert.deepEqual(page.complaints, []);
});
