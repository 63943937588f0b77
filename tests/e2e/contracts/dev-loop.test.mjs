// `ethidx init`, and a developer's edits and restarts after it.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { Anvil } from "../../../demo/anvil.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { TRANSFER } from "../../support/mocks/logs.mjs";
import { writeProjection } from "../../support/projections.mjs";
import { compileFiles, setUpAnvil } from "../../support/rigs/anvil-rig.mjs";

const { Coin, ERC1967Proxy, VaultOne } = compileFiles("tests/e2e/contracts/Tokens.sol", "tests/e2e/contracts/Proxies.sol");

async function setUpProject(t) {
  const rig = await setUpAnvil(t);
  const here = { cwd: rig.folder.path, env: { ETHIDX_EXPLORER: rig.explorer.url } };
  return {
    ...rig,
    init: (...args) => rig.run(["init", ...args, ...(args.includes("--rpc") ? [] : ["--rpc", rig.front.url])], here),
    // The harness would add an --rpc of its own, which comes before the file's.
    follow: () => rig.start(["--config", "ethidx.toml", "--rpc", rig.front.url], here),
    text: (name) => readFileSync(join(rig.folder.path, name), "utf8"),
    shows: (query, expected) => rig.eventually(async () => assert.deepEqual(await rig.rows(query), expected)),
  };
}

describe("a developer's loop", { concurrency: 3 }, () => {
  test("init writes a project that runs, with a proxy's history left to the run, and overwrites nothing", async (t) => {
    const rig = await setUpProject(t);
    const [coin, one] = [await rig.deploy(Coin, "USD", 6), await rig.deploy(VaultOne)];
    const proxy = await rig.deploy(ERC1967Proxy, one.address, one.abi.encodeFunctionData("start"));
    coin.verify("Coin");
    one.verify("../Vault");
    await rig.transact(rig.at(proxy.address, VaultOne), "stash", 7, 9);
    rig.folder.write("hourly_transfer/tables.sql", "create table hourly_transfer (contract text, hour timestamptz, events bigint, last_block bigint, primary key (contract, hour))");

    const { stdout } = assertStatus(await rig.init(coin.address, proxy.address), 0);
    assert.match(stdout, /Kept the existing hourly_transfer\/tables\.sql/);
    assert.deepEqual(readdirSync(join(rig.folder.path, "abis")), ["Coin.json", "___Vault.json"]);
    assert.deepEqual(JSON.parse(rig.text("abis/Coin.json")), Coin.abi);
    const config = rig.text("ethidx.toml");
    assert.ok(config.includes(`rpc = ["${rig.front.url}"]`) && config.includes("dev = true"), config);
    assert.match(assertStatus(await rig.init(coin.address), 2).stderr, /exists already/);
    assert.equal(rig.text("ethidx.toml"), config);

    rig.follow();
    await rig.shows("select contract, events::int from hourly_transfer", [[coin.address, 1]]);
    await rig.shows("select event_name, decoding from events order by block_number", [["Transfer", "abi"], ["Upgraded", "known"], ["Stashed", "verified"]]);
  });

  test("init keeps an endpoint's key out of the file, and refuses what is no address", async (t) => {
    const rig = await setUpProject(t);
    const coin = await rig.deploy(Coin, "USD", 6);
    assert.match(assertStatus(await rig.init("0x1234"), 2).stderr, /is not an address/);
    assert.match(assertStatus(await rig.init(), 2).stderr, /say which contracts/);
    assertStatus(await rig.init(coin.address, "--rpc", rig.front.url + "/v2/SECRET"), 0);
    assert.doesNotMatch(rig.text("ethidx.toml"), /SECRET/);
  });

  test("it goes on through edits of SQL and ABIs, and a restart of the node with another contract at the address", async (t) => {
    const rig = await setUpProject(t);
    await rig.mine(2);
    const coin = await rig.deploy(Coin, "OLD", 6);
    rig.folder.write("out/Coin.sol/Coin.json", JSON.stringify(Coin));
    assertStatus(await rig.init(coin.address, "--abi", "out"), 0);
    const run = rig.follow();
    await rig.shows("select events::int from hourly_transfer", [[1]]);

    const counting = rig.text("hourly_transfer/count.sql");
    rig.folder.write("hourly_transfer/count.sql", counting.replace("event.block_number)", "event.blok_number)"));
    await rig.logged(run, /count\.sql, line 4: .*did you mean "block_number"/);
    const table = "create table hourly_transfer (symbol text primary key, amount numeric)";
    writeProjection(rig.folder, "hourly_transfer", { "tables.sql": table, "count.sql": `-- event: Transfer
      -- call: symbol = contract_address.symbol() returns (string)
      insert into hourly_transfer values (event.symbol, event.value)` });
    await rig.shows("select symbol from hourly_transfer", [["OLD"]]);
    rig.folder.write("out/Coin.sol/Coin.json", JSON.stringify(Coin).replaceAll('"name":"spender"', '"name":"agent"'));
    await rig.shows("select count(agent)::int from decoded.out_approval", [[0]]);

    // The new node has no contract at first, and then has it in an earlier block.
    rig.front.anvil = await Anvil.start();
    t.after(rig.front.anvil.stop);
    rig.front.anvil.secondsSkipped = 5;
    await rig.mine(1);
    await rig.logged(run, /has no code at block 1; starting there/);
    assert.equal((await rig.deploy(Coin, "NEW", 8)).address, coin.address);
    await rig.shows("select symbol, h.amount > 0, decimals from hourly_transfer h full join token_metadata using (symbol)", [["NEW", true, 8]]);
  });

  const SWAP = "-- event: Swap(address indexed sender, uint256 amount0In, address indexed to)";
  const MISTAKES = {
    "capitals": [{ "a.sql": `\n\n${SWAP}\n-- é\ninsert into t\nvalues (event.amount0In)` }, /a\.sql, line 6: .*needs quotes: "amount0In"/],
    "capitals in a batch": [{ "a.batch.sql": `${SWAP}\ninsert into t select amount0In from batch` }, /a\.batch\.sql, line 2: .*needs quotes: "amount0In"/],
    "a keyword": [{ "a.batch.sql": `-- event: ${TRANSFER}\r\nselect 'it''s \\',\r\n  from, value from batch` }, /line 3: syntax error.*from needs quotes: "from"/],
    "a keyword in a table": [{ "tables.sql": "create table t (\n  id int primary key,\n  to text)", "a.sql": `${SWAP}\nselect 1` }, /tables\.sql, line 3: .*"to"/],
    "a file that is named for its event": [{ "erc20_transfer.sql": "select 1;\nselect nothing from t" }, /erc20_transfer\.sql, line 2: column "nothing" does not exist$/m],
  };
  for (const [mistake, [files, pattern]] of Object.entries(MISTAKES)) {
    test(`an error gives the line, and any hint: ${mistake}`, async (t) => {
      const rig = await setUpProject(t);
      const folder = writeProjection(rig.folder, "wrong", { "tables.sql": "create table t (id numeric primary key)", ...files });
      assert.match(assertStatus(await rig.attempt("--from", 0, "--to", 0, "--projection", folder), 2).stderr, pattern);
    });
  }
});
