import solc from "solc";

/** @typedef {{abi: object[], bytecode: string}} Artifact */

const SETTINGS = {
  evmVersion: "cancun",
  optimizer: { enabled: true },
  outputSelection: { "*": { "*": ["abi", "evm.bytecode.object"] } },
};

/**
 * @param {Record<string, string>} files Solidity source by file name.
 * @param {object} [settings] Further settings of solc's standard JSON input.
 * @returns {Record<string, Artifact>} By contract name.
 */
export function compile(files, settings = {}) {
  const sources = Object.fromEntries(Object.entries(files).map(([name, content]) => [name, { content }]));
  const input = { language: "Solidity", sources, settings: { ...SETTINGS, ...settings } };
  const output = JSON.parse(solc.compile(JSON.stringify(input)));

  /** @type {{severity: string, formattedMessage: string}[]} */
  const messages = output.errors ?? [];
  const errors = messages.filter(({ severity }) => severity === "error");
  if (errors.length) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));

  const contracts = Object.values(output.contracts).flatMap((inFile) => Object.entries(inFile));
  return Object.fromEntries(
    contracts.map(([name, { abi, evm }]) => [name, { abi, bytecode: "0x" + evm.bytecode.object }]),
  );
}
