import { remembered, Signal } from "./signal";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const chosen = remembered("ethidx.theme");
const systemTheme = (): string => (systemIsDark.matches ? "dark" : "light");

export const theme = new Signal("");

function apply(): void {
  const name = chosen.value || systemTheme();
  document.documentElement.dataset.theme = name;
  theme.set(name);
}

/** Going back to the system's theme means following it again. */
export function toggleTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  chosen.set(other === systemTheme() ? "" : other);
}

chosen.watch(apply);
systemIsDark.addEventListener("change", apply);
apply();
