// Chromium, cut off from every host but loopback, and pages that note what a user must never meet.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { waitUntil } from "./wait.mjs";

export const LAPTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };
export const VIEWS = ["overview", "history", "endpoints", "workers", "errors", "events", "data"];

const OFFLINE = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
];

/** Throws where Chromium is not installed: the tests fail, and never skip. */
export function launchBrowser() {
  const candidates = process.env.PATH.split(":").map((folder) => join(folder, "chromium"));
  const executablePath = candidates.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not installed: run scripts/install-deps test");
  return chromium.launch({ executablePath, args: [...OFFLINE, "--disable-gpu"] });
}

/** The address that a process announces. */
export function dashboardOf(run) {
  return waitUntil("the dashboard is served", () => {
    const address = /the dashboard is at (http:\S+)/.exec(run.stderr)?.[1];
    assert.ok(address || run.running, `ethidx ended:\n${run.stderr}`);
    return address;
  });
}

/**
 * A page of its own profile. `page.complaints` gathers the console's errors and warnings, uncaught
 * exceptions, alerts, and requests to another origin.
 */
export async function openPage(browser, url, options = LAPTOP) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  page.complaints = [];
  const complain = (text) => page.complaints.push(text);
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && complain(message.text()));
  page.on("pageerror", (error) => complain(error.stack));
  page.on("dialog", (dialog) => complain(`alert: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    const { origin, protocol } = new URL(request.url());
    if (protocol !== "data:" && origin !== new URL(url).origin) complain(`asked ${request.url()}`);
  });
  await page.goto(url);
  return page;
}

/** Gives `watch(t, run, hash)`, which opens a run's dashboard in a page that ends with the test `t`. */
export const watcherIn = (browser) => async (t, run, hash = "") => {
  const page = await openPage(browser, `${await dashboardOf(run)}/${hash}`);
  t.after(() => page.close());
  return page;
};

/** Goes to a view by its tab, and waits until it has loaded. */
export async function showView(page, view) {
  const tab = page.locator(`nav a[href^="#/${view}"]`);
  await tab.click();
  await tab.and(page.locator("[aria-current=page]")).waitFor();
  await waitUntil(`${view} has loaded`, async () => (await page.locator(".loading").count()) === 0);
}

/** Presses Tab until the element has the focus. */
export async function tabTo(locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 200; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await locator.page().keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

/** One of the figures at the top of the Overview. */
export const answer = (page, label) => page.getByRole("group", { name: label });

export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** The texts of a table's column. */
export const cells = (scope, label) => scope.locator(`td[data-label="${label}"]`).allInnerTexts();
