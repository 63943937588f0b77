// Writes this version's dump, once, when it is released: node tests/released/make-dump.mjs
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { runEthidx } from "../support/ethidx.mjs";
import { dump } from "../support/flyway.mjs";
import { setUpScenario } from "./scenario.mjs";

test("the dump is written", async (t) => {
  const { db, folder, index } = await setUpScenario(t);
  await index();
  const [version] = /\d+\.\d+\.\d+/.exec((await runEthidx(["--version"])).stdout);
  const text = dump(db, "--no-owner").replaceAll(folder.path, "/etc/ethidx");
  writeFileSync(new URL(`${version}.sql.gz`, import.meta.url), gzipSync(text), { flag: "wx" });
});
