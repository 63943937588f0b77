import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ANY_PORT, apiOf, promtool, samplesOf } from "../../support/api.mjs";
import { launchBrowser, openPage } from "../../support/browser.mjs";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { freePort } from "../../support/loopback.mjs";
import { eventLog, TOKENS } from "../../support/mocks/logs.mjs";
import { SECRET, startReceiver } from "../../support/mocks/receiver.mjs";
import { seededRandom } from "../../support/random.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, FROM_CONFIG, setUpFollower } from "../../support/rigs/follow-rig.mjs";

async function setUpHook(t, options) {
  const rig = await setUpFollower(t, options);
  const receiver = await startReceiver(t);
  const config = (keys, { streams = { all: { from: 1 } }, others } = {}) => ({
    chains: { [FAST.name]: { rpc: rig.node.url } },
    streams,
    webhooks: { hook: { url: `${receiver.url}/in/key-in-the-path`, secret: SECRET, view: "erc20_transfer", ...keys }, ...others },
  });
  const viewRows = async (where, view = "erc20_transfer") =>
    (await rig.db.column(`select to_jsonb(v) from ${rig.schema}_decoded.${view} v where ${where} order by block_number, log_index`)).map((row) =>
      "value" in row ? { ...row, value: String(row.value) } : row,
    );

  async function assertHas(where = "true", { to = receiver, view } = {}) {
    const rows = await viewRows(where, view);
    assert.ok(rows.length > 0);
    assert.deepEqual(to.faults, []);
    assert.deepEqual(to.rows(), rows);
  }
  return {
    ...{ ...rig, receiver, config, assertHas },
    begin: (...settings) => rig.startConfig(config(...settings)),
    once: (to, keys, ...flags) => rig.run(["--config", rig.writeConfig(config(keys, { streams: { all: { from: 1, to } } })), ...flags], FROM_CONFIG),
    receives: (...expected) => rig.eventually(() => assertHas(...expected)),
    state: async () => JSON.parse(assertStatus(await rig.run(["status", "--json"]), 0).stdout).chains[0].webhooks.find(({ name }) => name === "hook"),
  };
}

describe("a webhook", FOLLOWERS_AT_ONCE, () => {
  for (const seed of (process.env.WEBHOOK_SEEDS ?? "1").split(",")) {
    test(`with seen, the receiver ends with the view's rows through kill -9, failures and reorgs (seed ${seed})`, async (t) => {
      const rig = await setUpHook(t);
      const { chain, receiver } = rig;
      const [random, faults] = [seededRandom(seed, "story"), seededRandom(seed, "receiver")];
      const settings = { when: "seen", where: "value > 2e11 -- large ones" };
      let run = rig.begin(settings);
      await rig.receives(settings.where + "\n");
      let killsAtNextMessage = false;
      receiver.answer = async (_, accept, response) => {
        if (killsAtNextMessage) {
          killsAtNextMessage = false;
          run.kill("SIGKILL");
          await run.finished;
          return accept();
        }
        const fault = faults.below(25);
        return fault === 0 ? response.destroy() : fault === 1 ? accept(500) : accept();
      };
      for (let round = 0; round < 6; round++) {
        const before = receiver.attempts.length;
        killsAtNextMessage = round % 2 === 0;
        chain.mine(6 + random.below(4));
        await rig.eventually(() => assert.ok(receiver.attempts.length > before));
        if (round % 2 === 0) await run.finished;
        // It replaces the block of a message whose answer the dead process never saw.
        chain.reorg(Math.max(chain.finalized + 1, chain.head - 10), chain.head + 1);
        if (round % 2 === 0) run = rig.begin(settings);
        await rig.caughtUp();
        await rig.receives(settings.where + "\n");
      }
      assert.ok(receiver.messages.some(({ type }) => type === "event.retracted"));
      assert.ok(receiver.attempts.length > receiver.messages.length);
      assert.equal(receiver.isOutOfOrder, false);
    });
  }

  test("by default it sends only final blocks, even if a reorg came while it was down", async (t) => {
    const rig = await setUpHook(t);
    const isFinal = () => `block_number <= ${rig.chain.finalized}`;
    const run = rig.begin();
    await rig.receives(isFinal());
    await rig.caughtUp();
    await rig.kill(run);
    rig.chain.reorg(45, 100);
    rig.begin();
    await rig.caughtUp();
    await rig.receives(isFinal());
    for (const count of [3, 600]) {
      rig.chain.mine(count);
      await rig.caughtUp();
      await rig.receives(isFinal());
    }
    assert.deepEqual(new Set(rig.receiver.messages.map(({ type, view }) => `${type} ${view}`)), new Set(["event.added erc20_transfer"]));
    assert.equal(rig.receiver.isOutOfOrder, false);
    await rig.eventually(async () => assert.equal((await rig.state()).state, "current"));
  });

  test("an edit, a restart and a second process send nothing old again", async (t) => {
    const rig = await setUpHook(t);
    const ofFirst = `contract_address = '${TOKENS[0]}'`;
    let run = rig.begin({ when: "seen", where: ofFirst, from: 21 });
    await rig.receives(`${ofFirst} and block_number >= 21`);
    await rig.caughtUp();
    await rig.eventually(async () => assert.equal((await rig.state()).applied_block, 60));
    const newSecret = "whsec_" + Buffer.alloc(32, 7).toString("base64");
    const edited = { when: "seen", secret: [newSecret, SECRET], from: 1 };
    rig.writeConfig(rig.config(edited));
    await rig.eventually(async () => assert.equal(await rig.db.value("select condition from webhooks"), "true"));
    await rig.db.query("insert into changes (chain_id, kind, from_block, to_block) values ($1, 'redecode', 1, 40)", [FAST.id]);
    const expected = `block_number > 60 or ${ofFirst} and block_number >= 21`;
    for (const change of [() => {}, () => rig.stop(run).then(() => (run = rig.begin(edited))), () => void rig.begin(edited), () => rig.stop(run)]) {
      await change();
      rig.chain.mine(5);
      await rig.caughtUp();
      await rig.receives(expected);
    }
    assert.equal(rig.receiver.attempts.length, rig.receiver.rows().length);

    const ofSecond = `contract_address = '${TOKENS[1]}'`;
    await rig.eventually(async () => assert.equal((await rig.state()).applied_block, 80));
    rig.writeConfig(rig.config({ ...edited, where: ofSecond }));
    await rig.eventually(async () => assert.equal(await rig.db.value("select condition from webhooks"), ofSecond));
    rig.chain.reorg(70, 82);
    await rig.caughtUp();
    await rig.receives(`case when block_number < 70 then ${expected} else ${ofSecond} end`);
  });

  test("a repair of final blocks sends only what differs", async (t) => {
    const rig = await setUpHook(t);
    assertStatus(await rig.once(10, { from: 11 }), 0);
    assertStatus(await rig.run(["--from", 1, "--to", 40, "--rpc", rig.node.url]), 0);
    const [wrong, lost] = await rig.db.query("select block_number, log_index from events where event_name = 'Transfer' and block_number > 15 order by 1, 2");
    const at = ({ block_number, log_index }) => `(block_number, log_index) = (${block_number}, ${log_index})`;
    await rig.db.query(`update events set param_3 = '1', data = decode(lpad('1', 64, '0'), 'hex') where ${at(wrong)}; delete from events where ${at(lost)}`);
    assertStatus(await rig.once(40, { from: 11 }), 0);
    const sent = rig.receiver.messages.length;
    await rig.run(["verify", "--from", 1, "--to", 40, "--repair", "--rpc", rig.node.url]);
    assert.match(assertStatus(await rig.once(40, { from: 11 }), 0).stdout, new RegExp(`Webhook hook: at block 40, after ${sent + 3} messages`));
    await rig.assertHas("block_number >= 11");
  });

  test("it waits for an ABI's view, for every stream with its event, and for no other", async (t) => {
    const SALE = "Sale(address indexed buyer, string note, uint256[] ids)";
    const sale = (address, number) => eventLog(address, SALE, [TOKENS[2], `"</script>\n${number}`, [2n ** 255n]]);
    const chain = fastChain({ logs: (number) => [sale(TOKENS[0], number), sale(TOKENS[1], number)] });
    const isStuck = (call) => JSON.stringify(call.params).includes(TOKENS[2]);
    const rig = await setUpHook(t, { chain, manners: { respond: (call, honest) => (isStuck(call) ? new Promise(() => {}) : honest()) } });
    const abi = rig.folder.write("shop.abi", "event " + SALE);
    const streams = {
      ended: { from: 1, to: 20, address: TOKENS[0], abi },
      going: { from: 10, address: TOKENS[1], abi },
      stuck: { from: 1, to: 5, address: TOKENS[2], event: "Approval(address,address,uint256)" },
    };
    rig.begin({ when: "seen", view: "shop_sale" }, { streams });
    await rig.eventually(() => assert.equal(rig.receiver.rows().length, 71));
    await rig.assertHas("true", { view: "shop_sale" });
    assert.deepEqual([rig.receiver.rows()[0].ids, rig.receiver.isOutOfOrder], [[String(2n ** 255n)], false]);
  });

  test("a dead receiver holds up nothing else, and shows in status, the metrics and the dashboard", async (t) => {
    const rig = await setUpHook(t);
    const [healthy, port] = [await startReceiver(t), await freePort()];
    const others = { healthy: { url: healthy.url, secret: SECRET, view: "erc20_transfer", when: "seen" } };
    const config = rig.config({ url: `http://127.0.0.1:${port}/key-in-the-path` }, { others, streams: { all: { from: 1, projection: "erc20", partial: true } } });
    const run = rig.start(["--config", rig.writeConfig(config), ...ANY_PORT], FROM_CONFIG);
    const api = await apiOf(run);
    await rig.caughtUp();
    await rig.keepsPace(3);
    await rig.receives("true", { to: healthy });
    await rig.eventually(async () => assert.deepEqual(await api.get("/readyz"), { ready: true, reasons: [] }));
    await rig.eventually(async () => assert.equal((await rig.state()).state, "failing"));

    const { reason, pending, delivered, failing_since } = await rig.state();
    assert.deepEqual([reason, delivered], [`127.0.0.1:${port} cannot be reached`, 0]);
    assert.ok(pending > 0 && failing_since);
    const { stdout } = await rig.run(["status"]);
    assert.match(stdout, /Webhook hook: failing[^]*cannot be reached/);
    const metrics = await api.get("/metrics");
    promtool(["check", "metrics"], metrics);
    assert.deepEqual([samplesOf(metrics, "stuck_outputs"), samplesOf(metrics, "webhook_state", '"hook",state="failing"')], [[1], [1]]);
    const browser = await launchBrowser();
    t.after(() => browser.close());
    const page = await openPage(browser, api.url);
    await page.getByText("The webhook hook cannot deliver").waitFor();
    assert.match(await page.getByRole("table", { name: "Webhooks" }).innerText(), /healthy[^]*hook\s+failing/i);
    assert.deepEqual(page.complaints, []);

    const stored = JSON.stringify(await rig.db.query("select * from webhooks"));
    for (const secret of ["key-in-the-path", SECRET.slice(6)]) assert.ok(!(run.stderr + stdout + metrics + stored).includes(secret));
    assert.equal(run.stderr.match(/cannot be reached/g).length, 1);
    rig.writeConfig({ ...config, webhooks: rig.config({}, { others }).webhooks });
    await rig.receives(`block_number <= ${rig.chain.finalized}`);
    await rig.eventually(async () => assert.equal((await rig.state()).reason, null));
  });

  test("the log says when a receiver is back, though no block has come since", async (t) => {
    const rig = await setUpHook(t);
    let isDown = true;
    rig.receiver.answer = (_, accept, response) => (isDown ? response.writeHead(503).end() : accept());
    const run = rig.begin();
    await rig.logged(run, /the webhook hook has failed, and will be tried again/);
    isDown = false;
    await rig.logged(run, /the webhook hook goes on/);
  });

  test("it heeds Retry-After, follows no redirect, and stops at 410", async (t) => {
    const rig = await setUpHook(t);
    const answers = [[429, { "retry-after": 3 }], [307, { location: "/elsewhere" }], [410]];
    rig.receiver.answer = (_, accept, response) => (answers.length > 0 ? response.writeHead(...answers.shift()).end() : accept());
    const run = rig.begin();
    await rig.logged(run, /answered 410/);
    rig.chain.reorg(55, 65);
    await rig.caughtUp();
    await sleep(1500);
    const [first, second, ...rest] = rig.receiver.attempts;
    assert.deepEqual([second.id, rest.map(({ id }) => id)], [first.id, [first.id]]);
    assert.ok(second.at - first.at >= 3000);
    await rig.stop(run);
    assert.equal((await rig.state()).state, "stopped");
    rig.begin();
    await rig.receives("block_number <= 45");
  });

  test("a bounded run says what it could not send, and drop forgets the cursor", async (t) => {
    const rig = await setUpHook(t);
    for (const [keys, cause] of [
      [{ view: "erc20_transfers" }, /the view erc20_transfers does not exist/],
      [{ where: "valu > 0" }, /column "valu" does not exist/],
      [{ where: "true); delete from events; --" }, /syntax error/],
      [{ url: `http://127.0.0.1:${await freePort()}` }, /with \d+ messages unsent: .* cannot be reached/],
    ]) {
      assert.match(assertStatus(await rig.once(30, keys, "--give-up-after", 2), 3).stderr, cause);
    }
    assert.match(assertStatus(await rig.once(60), 0).stdout, /at block 40.*\n.*once it is final/);
    await rig.assertHas("block_number <= 40");
    assertComplaint(await rig.run(["drop", "--webhook", "hok", "--yes"]), 2, /no webhook is named 'hok'/);
    assertStatus(await rig.run(["drop", "--webhook", "hook", "--yes"]), 0);
    const sent = rig.receiver.messages.length;
    assertStatus(await rig.once(60), 0);
    assert.equal(rig.receiver.messages.length, 2 * sent);
  });

  test("a mistake in its section is named, and no secret is quoted", async (t) => {
    const rig = await setUpHook(t);
    for (const [keys, cause] of [
      [{ secret: "hunter2-hunter2" }, /ethidx.toml:\d+: secret: it must be whsec_/],
      [{ secret: "whsec_aHVudGVyMg==" }, /24 to 64 bytes/],
      [{ url: "ftp://hunter2@host" }, /url: /],
      [{ when: "finalized" }, /when: give final or seen/],
      [{ from: "soon" }, /from: 'soon' is not a block/],
      [{ were: "true" }, /were.*where/],
      [{ chain: "base" }, /no stream on the chain base/],
    ]) {
      const result = await rig.once(5, keys, "--log-level", "error");
      assertComplaint(result, 2, cause);
      assert.doesNotMatch(result.stderr, /hunter2|aHVudGVy/);
    }
    const config = rig.config();
    delete config.webhooks.hook.view;
    assertComplaint(await rig.run(["--config", rig.writeConfig(config), "--log-level", "error"], FROM_CONFIG), 2, /hook: give it `view`/);
  });
});
