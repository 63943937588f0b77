import type { JSX } from "preact";
import type { Parameter, StoredEvent } from "../../api/types";
import { Badge, type Tone } from "../../parts/badge";

export const DECODINGS: Record<StoredEvent["decoding"], { tone: Tone; meaning: string }> = {
  abi: { tone: "good", meaning: "Decoded with your ABI" },
  verified: { tone: "good", meaning: "Decoded with the verified ABI from an explorer" },
  known: { tone: "good", meaning: "Decoded with a known declaration" },
  inferred: { tone: "good", meaning: "Decoded from a bare signature, of which one layout fits" },
  guessed: { tone: "warn", meaning: "Several layouts of the signature fit, so parameters may be swapped" },
  none: { tone: "quiet", meaning: "No declaration fits, so only the raw log is stored" },
};

export const DecodingBadge = ({ event: { decoding } }: { event: StoredEvent }): JSX.Element => (
  <span title={DECODINGS[decoding].meaning}>
    <Badge tone={DECODINGS[decoding].tone} text={decoding} />
  </span>
);

/** One that has no name goes by its column in the table `events`. */
export const nameOf = ({ name }: Parameter, index: number): string => name ?? `param_${index + 1}`;

export const valueOf = ({ value, truncated }: Parameter): string =>
  (value ?? "") + (truncated ? "… (cut short)" : "");
