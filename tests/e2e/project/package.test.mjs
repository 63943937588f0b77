// What is installed: the Debian package, `cmake --install`, the units, the man page and the compose file.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { assertComplaint, assertStatus, BINARY, REPOSITORY, runEthidx } from "../../support/ethidx.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";

const BUILD = dirname(BINARY);
const UNITS = ["ethidx.service", "ethidx-worker.service"];

const output = (program, args, options) =>
  execFileSync(program, args, { encoding: "utf8", stdio: "pipe", cwd: REPOSITORY, ...options });
const read = (...path) => readFileSync(join(...path), "utf8");
const found = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const filesIn = (root) =>
  output("find", [root, "-type", "f", "-printf", "%m /%P\\n"]).trim().split("\n").sort();

function install(prefix, DESTDIR = "") {
  output("cmake", ["--install", BUILD, "--prefix", prefix], { env: { ...process.env, DESTDIR } });
}

const prefix = tempFolder().path;
install(prefix);
const binary = join(prefix, "bin/ethidx");
const unitPath = (name) => join(prefix, "lib/systemd/system", name);

test("the package holds what `cmake --install` gives, and declares what the binary needs", () => {
  const [made, unpacked, staged] = [tempFolder().path, tempFolder().path, tempFolder().path];
  output("cpack", ["-B", made], { cwd: BUILD });
  const deb = join(
    made,
    readdirSync(made).find((name) => /^ethidx_[\d.]+_\w+\.deb$/.test(name)),
  );
  output("dpkg-deb", ["--extract", deb, unpacked]);
  install("/usr", staged);
  const files = filesIn(unpacked);
  assert.deepEqual(files, filesIn(staged));
  for (const file of [
    "755 /usr/bin/ethidx",
    "755 /usr/sbin/ethidxctl",
    "600 /etc/ethidx/ethidx.env",
    "644 /etc/ethidx/ethidx.toml",
    "644 /usr/lib/sysusers.d/ethidx.conf",
    "644 /usr/share/bash-completion/completions/ethidx",
    "644 /usr/share/man/man1/ethidx.1.gz",
    ...UNITS.map((unit) => `644 /usr/lib/systemd/system/${unit}`),
  ])
    assert.ok(files.includes(file), file);

  const unit = read(unpacked, "usr/lib/systemd/system/ethidx.service");
  assert.match(unit, /^ExecStart=\/usr\/bin\/ethidx --config \/etc\/ethidx\/ethidx\.toml$/m);
  assert.match(unit, /^EnvironmentFile=-\/etc\/ethidx\/ethidx\.env$/m);
  const conffiles = output("dpkg-deb", ["--info", deb, "conffiles"]).trim().split("\n");
  assert.deepEqual(conffiles, found(files.join("\n"), / (\/etc\/.*)/g));
  assert.match(output("dpkg-deb", ["--field", deb, "Depends"]), /ca-certificates.*libcurl4.*libpq5/);
});

test("a second `cmake --install` keeps the user's settings", () => {
  const root = tempFolder();
  const settings = root.write("etc/ethidx/ethidx.env", "ETHEREUM_START_BLOCK=7\n");
  install("/usr/local", root.path);
  assert.equal(read(settings), "ETHEREUM_START_BLOCK=7\n");
  assert.ok(existsSync(join(dirname(settings), "ethidx.toml")));
});

for (const name of UNITS) {
  test(`systemd accepts ${name} without a remark, and rates its exposure below 2 of 10`, () => {
    const env = { ...process.env, MANPATH: join(prefix, "share/man") };
    const { status, stdout, stderr } = spawnSync("systemd-analyze", ["verify", unitPath(name)], { env });
    assert.deepEqual([status, `${stdout}${stderr}`], [0, ""]);
    output("systemd-analyze", ["security", "--offline=true", "--threshold=19", unitPath(name)]);
  });
}

test("the unit's command asks for a range, and takes it from the variables", async (t) => {
  const { db, node, assertStored } = await setUp(t);
  const [program, ...args] = /^ExecStart=(.*)/m.exec(read(unitPath("ethidx.service")))[1].split(" ");
  const env = { POSTGRES_CONNECTION: db.url, ETH_RPC_URL: node.url };
  assertComplaint(await runEthidx(args, { binary: program, env }), 2, /ETHEREUM_START_BLOCK/);
  Object.assign(env, { ETHEREUM_START_BLOCK: "1", ETHEREUM_END_BLOCK: "40" });
  assertStatus(await runEthidx(args, { binary: program, env }), 0);
  await assertStored(1, 40);
});

describe("the binary's own lists", () => {
  const table = (name) => read(REPOSITORY, "include/ethidx/config", name);
  const optionTable = table("option_table.hpp").split("file_key_table")[0];
  const flags = found(optionTable, /\.name = "([\w-]+)"/g).map((name) => `--${name}`);
  const commands = found(table("command_table.hpp"), /CommandId::\w+,\s+(?:\.name = )?"(\w+)"/g);

  /** What bash offers for the last of these words. */
  function completions(...words) {
    const script = `source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
      _ethidx "$1" "\${@: -1}" "\${@: -2:1}"; printf '%s\\n' "\${COMPREPLY[@]}"`;
    const file = join(prefix, "share/bash-completion/completions/ethidx");
    return output("bash", ["-c", script, "-", file, binary, ...words])
      .split("\n")
      .filter(Boolean)
      .sort();
  }

  test("are all in the man page, which --help must name them for", () => {
    assert.ok(flags.includes("--from") && commands.includes("status"));
    const page = join(prefix, "share/man/man1/ethidx.1.gz");
    const options = { encoding: "utf8", env: { PATH: process.env.PATH, MANWIDTH: "500" } };
    const { stdout, stderr } = spawnSync("man", ["--warnings", "--local-file", page], options);
    assert.equal(stderr, "");
    for (const word of [...flags, ...commands.map((command) => `ethidx ${command}`)])
      assert.match(stdout, new RegExp(`${word}(?![\\w-])`), `--help does not name ${word}`);
  });

  test("are just what the shell completes", () => {
    assert.deepEqual(completions(""), [...new Set(commands)].sort());
    assert.deepEqual(completions("--"), [...flags].sort());
    for (const command of commands) {
      const help = output(binary, [command, "--help"]);
      assert.equal(output(binary, ["help", command]), help);
      assert.deepEqual(completions(command, "--"), found(help, /^ {2}(--[\w-]+)/gm).sort());
    }
    assert.deepEqual(completions("--verify", "=", "b"), ["bloom"]);
    assert.deepEqual(completions("--config", ""), []);
    assert.deepEqual(completions("--rpc", ""), []);
  });

  test("take each value that the shell offers", async (t) => {
    const { run } = await setUp(t);
    for (const flag of ["--head", "--verify", "--tasks", "--log-level", "--library"]) {
      assert.ok(completions(flag, "").length > 0, flag);
      // Settings are checked before the database is, so 1 means that they passed.
      for (const value of completions(flag, ""))
        assertStatus(await run(["--from", 1, flag, value, "--db", "host=/nowhere"]), 1);
    }
  });
});

describe("the compose file", () => {
  const SECRETS = ["POSTGRES_PASSWORD", "RABBITMQ_PASSWORD", "ETHIDX_API_TOKEN"];
  function compose(given = SECRETS) {
    const file = tempFolder().write("env", given.map((name) => `${name}=made-up\n`).join(""));
    const env = { PATH: process.env.PATH };
    return output("docker-compose", ["--env-file", file, "--profile", "flyway", "config"], { env });
  }

  test("has no default password or token", () => {
    for (const secret of SECRETS)
      assert.throws(() => compose(SECRETS.filter((name) => name !== secret)), new RegExp(`set ${secret} in .env`));
  });

  test("gives each indexer its own log, settings that ethidx takes, and no need of the other", async () => {
    const services = Object.fromEntries(
      compose()
        .split(/^volumes:/m)[0]
        .split(/^ {2}(?=\S)/m)
        .slice(1)
        .map((text) => [text.split(":")[0], text]),
    );
    for (const name of ["postgres", "rabbitmq", "flyway", "worker"]) assert.ok(name in services, name);
    assert.doesNotMatch(services.worker, /ports:|container_name:/);
    const logs = [];
    for (const [, service] of Object.entries(services).filter(([name]) => name.startsWith("indexer-"))) {
      assert.doesNotMatch(service.split("\n").slice(1).join("\n"), /indexer-|worker:/);
      logs.push(/- (\S+):\/var\/log\/ethidx/.exec(service)[1]);
      assert.match(service, /--log-file\s+- \/var\/log\/ethidx\/error\.log/);
      const config = join(REPOSITORY, "conf", /- \/etc\/ethidx\/(\S+)/.exec(service)[1]);
      const { stderr } = assertStatus(await runEthidx(["--config", config, "--db", "host=/nowhere"]), 1);
      assert.match(stderr, /cannot connect to PostgreSQL/);
    }
    assert.ok(logs.length >= 2);
    assert.equal(new Set(logs).size, logs.length);
  });
});

// On Debian's Node 18, npm silently leaves out an optional package that asks for a newer one.
test("the lock file asks no Node version for Anvil's program, which needs no Node", () => {
  const { packages } = JSON.parse(read(REPOSITORY, "package-lock.json"));
  const programs = Object.keys(packages).filter((name) => name.includes("@foundry-rs/anvil-"));
  assert.ok(programs.length > 0);
  for (const name of programs) assert.ok(!packages[name].engines, `remove "engines" from ${name}`);
});
