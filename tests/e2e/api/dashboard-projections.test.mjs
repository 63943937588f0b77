// Projections on the dashboard's overview.
import assert from "node:assert/strict";
import { test } from "node:test";
import { dashboardOf, launchBrowser, openPage } from "../../support/browser.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { setUpPool } from "../../support/rigs/pool-rig.mjs";
import { writeProjection } from "../../support/projections.mjs";

const PICKY = {
  "tables.sql": "create table picky (id integer primary key)",
  "erc20_transfer.sql": "select ('<img src=x>' || event.value)::integer where event.block_number = 7",
};

test("the overview lists projections, and says which event stopped one", async (t) => {
  const rig = await setUpPool(t);
  const { url } = await rig.addNode();
  const flags = ["--projection", "erc20", "--partial", "--projection", writeProjection(rig.folder, "picky", PICKY)];
  const [browser, result] = await Promise.all([launchBrowser(), rig.run(["--from", 1, "--to", 20, "--rpc", url, ...flags])]);
  t.after(() => browser.close());
  assertStatus(result, 1);

  const page = await openPage(browser, await dashboardOf(rig.start(["serve", "--listen", "127.0.0.1:0"])));
  await page.getByText(/rejects the Transfer at log 0 of block 7 .*<img src=x>/).waitFor();
  const rows = await page.getByRole("table", { name: "Projections" }).locator("tbody tr").allInnerTexts();
  assert.deepEqual(
    rows.map((row) => row.trim().split(/\s+/)),
    [
      ["erc20", "Current", "all", "20", "0"],
      ["picky", "Failed", "all", "6", "14"],
    ],
  );
  assert.deepEqual(page.complaints, []);
});
