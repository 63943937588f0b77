// Photographs the dashboard of a real run.
//   node docs/images/remake.mjs             remakes the pictures in this folder, and shrinks them with pngquant
//   node docs/images/remake.mjs FOLDER      puts every view there too: wide and narrow, light and dark
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { dashboardOf, LAPTOP, launchBrowser, openPage, PHONE, showView, VIEWS } from "../../tests/support/browser.mjs";
import { startScene } from "./scene.mjs";

/** @typedef {{path: string, view: string, screen: typeof LAPTOP, colorScheme: string, chain?: string}} Shot */

const HERE = fileURLToPath(new URL(".", import.meta.url));
const CHART_FILLS_MS = 60_000;
const DRAWN_MS = 1000;

/** @param {number} height */
const wide = (height) => ({ viewport: { width: 1280, height } });
const MANUAL = [
  { name: "overview", view: "overview", screen: wide(728), colorScheme: "light" },
  { name: "phone", view: "overview", screen: PHONE, colorScheme: "dark" },
  { name: "endpoints", view: "endpoints", screen: wide(620), colorScheme: "dark" },
  { name: "events", view: "events", screen: wide(742), colorScheme: "light" },
].map(({ name, ...shot }) => ({ ...shot, path: join(HERE, `${name}.png`), chain: "devnet" }));

/** @param {string} folder @returns {Shot[]} */
const everyView = (folder) =>
  Object.entries({ wide: LAPTOP, narrow: PHONE }).flatMap(([size, screen]) =>
    ["light", "dark"].flatMap((colorScheme) =>
      VIEWS.map((view) => ({ path: join(folder, `${view}-${size}-${colorScheme}.png`), view, screen, colorScheme })),
    ),
  );

/** @param {import("playwright-core").Page} page @param {Shot} shot */
async function photograph(page, { path, view, screen, colorScheme, chain }) {
  await page.setViewportSize(screen.viewport);
  await page.emulateMedia({ colorScheme });
  await page.goto(new URL(chain ? `#/${view}?chain=${chain}` : `#/${view}`, page.url()).href);
  await showView(page, view);
  if (view === "events") await page.locator(".opener").nth(1).click();
  await page.evaluate(() => scrollTo(0, 0));
  await page.mouse.move(0, 0);
  await sleep(DRAWN_MS);
  await page.screenshot({ path, fullPage: !chain });
}

const run = await startScene();
const browser = await launchBrowser();
try {
  const page = await openPage(browser, await dashboardOf(run));
  await sleep(CHART_FILLS_MS);
  for (const shot of [...MANUAL, ...process.argv.slice(2).flatMap(everyView)]) await photograph(page, shot);
  execFileSync("pngquant", ["--force", "--ext", ".png", "--nofs", "--strip", ...MANUAL.map(({ path }) => path)]);
} finally {
  run.kill("SIGKILL");
  await browser.close();
}
