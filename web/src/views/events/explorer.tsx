import type { JSX } from "preact";
import { Icon } from "../../parts/icon";
import { useChains } from "../../state/status";

/** By chain id. Each has the paths of EIP-3091. */
const EVM_HOSTS: Record<number, string | undefined> = {
  1: "etherscan.io",
  10: "optimistic.etherscan.io",
  56: "bscscan.com",
  97: "testnet.bscscan.com",
  100: "gnosisscan.io",
  130: "uniscan.xyz",
  137: "polygonscan.com",
  146: "sonicscan.org",
  324: "explorer.zksync.io",
  8453: "basescan.org",
  42161: "arbiscan.io",
  42220: "celoscan.io",
  43114: "snowtrace.io",
  59144: "lineascan.build",
  80002: "amoy.polygonscan.com",
  84532: "sepolia.basescan.org",
  421614: "sepolia.arbiscan.io",
  534352: "scrollscan.com",
  560048: "hoodi.etherscan.io",
  11155111: "sepolia.etherscan.io",
  11155420: "sepolia-optimism.etherscan.io",
};

const APTOS_NETWORKS: Record<number, string | undefined> = { [-1]: "mainnet", [-2]: "testnet" };
// What the API counts as a block of Aptos is a version, which names a transaction.
const APTOS_PATHS = { block: "txn", tx: "txn", address: "account" };

export type Subject = "block" | "tx" | "address";

function pageOf(chainId: number, subject: Subject, value: string): URL | undefined {
  const [host, network, id] = [EVM_HOSTS[chainId], APTOS_NETWORKS[chainId], encodeURIComponent(value)];
  if (network) return new URL(`https://explorer.aptoslabs.com/${APTOS_PATHS[subject]}/${id}?network=${network}`);
  return host ? new URL(`https://${host}/${subject}/${id}`) : undefined;
}

/** Nothing on a chain with no well-known explorer. */
export function ExplorerLink({ subject, value }: { subject: Subject; value: string }): JSX.Element | null {
  const [chain] = useChains();
  const page = chain && pageOf(chain.chain_id, subject, value);
  if (!page) return null;
  const label = `Open on ${page.host}`;
  return (
    <a class="value-tool" href={page.href} target="_blank" rel="noreferrer" title={label} aria-label={label}>
      <Icon name="outside" />
    </a>
  );
}
