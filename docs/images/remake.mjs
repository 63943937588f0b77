// Photographs the dashboard of a real run.
//   node docs/images/remake.mjs             remakes the pictures in this folder
//   node docs/images/remake.mjs FOLDER      puts every view there: wide and narrow, light and dark
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import {
  dashboardOf,
  LAPTOP,
  launchBrowser,
  openPage,
  PHONE,
  showView,
  VIEWS,
} from "../../tests/support/browser.mjs";
import { startScene } from "./scene.mjs";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const CHART_FILLS_MS = 35_000;
const DRAWN_MS = 600;

const MANUAL = [
  { name: "overview", view: "overview", screen: LAPTOP, colorScheme: "light" },
  {
    name: "endpoints",
    view: "endpoints",
    screen: { viewport: { width: 1280, height: 600 } },
    colorScheme: "dark",
  },
];
const EVERY = Object.entries({ wide: LAPTOP, narrow: PHONE }).flatMap(([size, screen]) =>
  ["light", "dark"].flatMap((colorScheme) =>
    VIEWS.map((view) => ({ name: `${view}-${size}-${colorScheme}`, view, screen, colorScheme })),
  ),
);

const [folder] = process.argv.slice(2);
const run = await startScene();
const browser = await launchBrowser();
try {
  const page = await openPage(browser, await dashboardOf(run));
  await sleep(CHART_FILLS_MS);
  for (const { name, view, screen, colorScheme } of folder ? EVERY : MANUAL) {
    await page.setViewportSize(screen.viewport);
    await page.emulateMedia({ colorScheme });
    await showView(page, view);
    await sleep(DRAWN_MS);
    await page.screenshot({ path: join(folder ?? HERE, `${name}.png`), fullPage: Boolean(folder) });
  }
} finally {
  run.kill("SIGKILL");
  await browser.close();
}
