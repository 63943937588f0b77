// docs/start/app.md, run as it is printed there.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launchBrowser, openPage } from "../../support/browser.mjs";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { openTutorial } from "./tutorial.mjs";

const RECEIVER = /server\.mjs/;

/** The tutorial's folder has the repository's packages, so it is enough that they include these. */
function npmInstall({ command }) {
  const { devDependencies } = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8"));
  for (const name of command.split(" ").slice(3)) assert.ok(name in devDependencies, `${name} is not in package.json`);
}

test("the app's tutorial leads from Anvil to a live page and a signed webhook, and through a reorg", async (t) => {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const tutorial = await openTutorial(t, "app.md", {
    servers: /anvil\/bin\.mjs|server\.mjs|ethidx --config/,
    standIns: [[/^npm install --silent /, npmInstall]],
  });
  for (const heading of ["1. Deploy a contract", "2. Write a projection", "3. Run ethidx", "4. Show it on a page"])
    await tutorial.follow(heading);

  const [table] = tutorial.blocks("3. Run ethidx", "json");
  await tutorial.eventually(async () => assert.equal(await (await fetch(`${tutorial.url(8547)}/api/tables/tippers`)).text(), table.trim()));

  const page = await openPage(browser, tutorial.url(3000));
  let loads = 0;
  page.on("load", () => loads++);
  const shows = (text) => tutorial.eventually(async () => assert.deepEqual(await page.locator("li").allInnerTexts(), text.trim().split("\n")));
  await shows(tutorial.blocks("4. Show it on a page", "text")[0]);

  await tutorial.follow("5. Watch it update");
  await shows(tutorial.blocks("5. Watch it update", "text")[0]);
  assert.equal(loads, 0);

  await tutorial.follow("6. Add a webhook");
  const [added] = tutorial.blocks("6. Add a webhook", "text");
  await tutorial.printed(RECEIVER, added);
  const unsigned = await fetch(`${tutorial.url(3000)}/hook`, { method: "POST", body: '{"type": "event.added"}' });
  assert.equal(unsigned.status, 400);

  await tutorial.follow("7. Cause a reorg");
  const [list, retracted] = tutorial.blocks("7. Cause a reorg", "text");
  await shows(list);
  await tutorial.printed(RECEIVER, `${added}…\n${retracted}`);

  assert.equal(loads, 0);
  assert.deepEqual(page.complaints.filter((text) => !text.startsWith(`asked ${tutorial.url(8547)}/api/`)), []);
  tutorial.assertFollowed();
});
