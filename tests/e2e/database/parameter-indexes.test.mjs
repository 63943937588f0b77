import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { getAddress } from "ethers";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertComplaint } from "../../support/ethidx.mjs";
import { eventLog, TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

const [USDC] = TOKENS;
const NOTED = "Noted(string note, uint8[] marks)";
const EDGE = 250_000;
const TRANSFERS_A_BLOCK = 1500;
const sender = (n) => madeUpAddress("sender", n);

test("an index on a parameter serves its view, on present and future partitions", async (t) => {
  const longNote = randomBytes(1_000_000).toString("hex");
  const logs = [
    ...Array.from({ length: TRANSFERS_A_BLOCK }, (_, n) => ({
      address: USDC,
      topics: [topicOf(TRANSFER), word(sender(n)), word(1)],
      data: word(n),
    })),
    ...Array.from({ length: 300 }, (_, n) => eventLog(USDC, NOTED, [n === 0 ? longNote : `note ${n}`, []])),
  ];
  const chain = new Chain({ chainId: 1, head: 300_000, sparse: true, logs: new Map([[EDGE - 1, logs], [EDGE, logs]]) });
  const { db, folder, index, succeed } = await setUp(t, { chain });
  const abi = folder.write("usdc.txt", `${TRANSFER}\n${NOTED}`);
  await index(EDGE - 1, EDGE - 1, "--address", USDC, "--abi", abi);
  await db.query("create view report as select * from decoded.usdc_transfer");

  const config = folder.write(
    "ethidx.toml",
    `[streams.usdc]
     address = "${USDC}"
     abi = "usdc.txt"
     index = ["Transfer.from", "usdc_transfer.value", "Noted.note"]`,
  );
  await index(EDGE - 1, EDGE - 1, "--config", config);
  await index(EDGE, EDGE, "--address", USDC);

  const queries = {
    [`decoded.usdc_transfer where "from" = addr('${getAddress(sender(7))}')`]: 2,
    [`decoded.erc20_transfer where "from" = '${sender(7)}'`]: 2,
    [`report where value >= ${TRANSFERS_A_BLOCK - 10}`]: 20,
    [`decoded.usdc_transfer where value between 5 and 7`]: 6,
    [`decoded.usdc_noted where note = '${longNote}'`]: 2,
    [`decoded.usdc_noted where note = 'note 7'`]: 2,
  };
  for (const [query, count] of Object.entries(queries)) {
    const plan = (await db.column(`explain select * from ${query}`)).join("\n").replaceAll(longNote, "...");
    for (const partition of [0, EDGE]) {
      assert.match(plan, new RegExp(`events_1_${partition}_asked_\\d+(_short|_long)? .*\\n +Index Cond: .*CASE`));
    }
    assert.equal(await db.value(`select count(*) from ${query}`), count);
  }
  assert.equal(await db.value("select count(*) from decoded.usdc_noted"), 600);

  await db.query("delete from parameter_indexes where event_name = 'Transfer'");
  await succeed(["redecode"]);
  assert.equal(await db.value("select count(*) from pg_indexes where indexname like '%asked%'"), 4);
  assert.equal(await db.value("select count(*) from pg_statistic_ext"), 2);
});

test("a wrong event or parameter is refused, with the nearest name", async (t) => {
  const { run, folder } = await setUp(t);
  const abi = ["--abi", folder.write("notes.txt", NOTED)];
  for (const [value, complaint] of [
    ["Noted", /as in Transfer\.from/],
    ["Notd.note", /did you mean Noted\?/],
    ["Noted.not", /Noted has no parameter 'not'; did you mean note\?/],
    ["Noted.marks", /array or a tuple/],
    ["Swap.sender", /different events are named Swap; choose one by its view, as in \w+_swap\.sender/],
  ]) {
    assertComplaint(await run(["--from", 1, "--to", 2, ...abi, "--index", value]), 2, /--index: /, complaint);
  }
  const config = folder.write("ethidx.toml", '[streams.all]\nfrom = 1\nto = 2\nindex = [\n"Transfer.form"]');
  assertComplaint(await run(["--config", config]), 2, /ethidx\.toml:5: index: .*did you mean from\?/);
});
