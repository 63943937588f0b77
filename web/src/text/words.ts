import type { Chain } from "../api/types";

/** What the API counts as a block of this chain. */
export const unitOf = ({ kind }: Chain): string => (kind === "aptos" ? "version" : "block");

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** 0x1234…cdef, for hex that is longer than that. */
export const shortHex = (text: string): string =>
  /^0x[0-9a-f]{14,}$/.test(text) ? `${text.slice(0, 6)}…${text.slice(-4)}` : text;

/** Spells out the characters with which a string from the chain could hide or reorder text. */
export const unmasked = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\u200b\u2060\ufeff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
