// Sourcify's and Etherscan's look-ups of a contract.
import { sendJson, serveHttp } from "../loopback.mjs";

/**
 * `contracts` is a Map from an address in lower case to {name, abi, block, transaction, implementation}. A test may set
 * `intercept(url, response)`, which is awaited, and has answered if it returns a true value.
 */
export async function startExplorer(t) {
  const explorer = { contracts: new Map(), requests: [], intercept: () => false };

  function sourcify(url, response) {
    const [chainId, address] = url.pathname.split("/").slice(-2);
    const known = explorer.contracts.get(address);
    if (!known) return sendJson(response, { match: null, chainId, address }, 404);
    const all = {
      abi: known.abi,
      compilation: { name: known.name },
      deployment: { blockNumber: known.block?.toString(), transactionHash: known.transaction },
      proxyResolution: { implementations: known.implementation ? [{ address: known.implementation }] : [] },
    };
    const fields = url.searchParams.get("fields").split(",").map((field) => field.split(".")[0]);
    sendJson(response, { match: "match", chainId, address, ...Object.fromEntries(fields.map((field) => [field, all[field]])) });
  }

  function etherscan({ searchParams: query }, response) {
    const known = explorer.contracts.get(query.get("address") ?? query.get("contractaddresses"));
    const answer = (entry) => sendJson(response, { status: "1", message: "OK", result: [entry] });
    if (query.get("action") === "getsourcecode") {
      const ABI = known ? JSON.stringify(known.abi) : "Contract source code not verified";
      return answer({ ABI, ContractName: known?.name ?? "", Implementation: known?.implementation ?? "" });
    }
    if (!known) return sendJson(response, { status: "0", message: "No data found", result: null });
    answer({ contractAddress: query.get("contractaddresses"), txHash: known.transaction });
  }

  const { url, close } = await serveHttp(async (request, response) => {
    const asked = new URL(request.url, url);
    explorer.requests.push(asked);
    if (await explorer.intercept(asked, response)) return;
    (asked.pathname === "/api" ? etherscan : sourcify)(asked, response);
  });
  t.after(close);
  return Object.assign(explorer, {
    url,
    etherscanUrl: url + "/api",
    askedAbout: (address) => explorer.requests.filter(({ href }) => href.includes(address)).length,
  });
}
