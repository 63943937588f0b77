import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";

const LAYERED_PROJECT = {
  "CMakeLists.txt": `
    ethidx_module(base LIBRARIES fmt::fmt)
    ethidx_module(model USES base)
    ethidx_module(net USES base LIBRARIES model)
    ethidx_module(api USES store)
    ethidx_module(store
      USES model # but not net
      LIBRARIES PostgreSQL::PostgreSQL)`,
  "include/ethidx/model/log.hpp": '#include <vector>\n#include "ethidx/base/hex.hpp"\n',
  "src/store/copy.cpp": '#include "ethidx/base/hex.hpp"\n#include "row.hpp"\n',
  "src/store/row.hpp": '#include "ethidx/store/copy.hpp"\n',
};

function check(planted) {
  const folder = tempFolder();
  for (const [name, text] of Object.entries({ ...LAYERED_PROJECT, ...planted })) folder.write(name, text);
  return spawnSync(join(REPOSITORY, "scripts/check-includes"), [folder.path], { encoding: "utf8" });
}

test("a module may include itself and what it uses, directly or not", () => {
  const { status, stderr } = check({});
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
});

const VIOLATIONS = [
  ["a module above it", "include/ethidx/base/x.hpp", '"ethidx/model/log.hpp"', /base may not include model/],
  ["a module beside it", "src/store/x.cpp", "<ethidx/net/http.hpp>", /x.cpp:1: store may not include net/],
  ["a private header of another", "src/model/log.cpp", '"../store/row.hpp"', /model may not include store/],
  ["a library's namesake", "src/net/http.cpp", '"ethidx/model/log.hpp"', /net may not include model/],
  ["anything, from an undeclared module", "src/extra/x.cpp", "<vector>", /declares no module extra/],
];

for (const [what, file, header, complaint] of VIOLATIONS) {
  test(`including ${what} fails the check`, () => {
    const { status, stderr } = check({ [file]: `#include ${header}\n` });
    assert.equal(status, 1);
    assert.match(stderr, complaint);
  });
}

test("SQL in the api fails the check, and in the store it does not", () => {
  for (const code of ['auto text = "SELECT 1";', 'call.db.query("select 1");']) {
    assert.equal(check({ "src/store/x.cpp": code }).status, 0);
    const { status, stderr } = check({ "src/api/x.cpp": code });
    assert.equal(status, 1);
    assert.match(stderr, /x.cpp:1: SQL belongs in the module query/);
  }
});
