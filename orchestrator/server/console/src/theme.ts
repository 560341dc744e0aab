const KEY = "requal-theme";

export const THEMES = ["system", "light", "dark"];
/** On `window`, for whatever paints its own colours. */
export const THEME_EVENT = "requal-theme";

export function savedTheme(): string {
  return localStorage.getItem(KEY) ?? "system";
}

export function applyTheme(theme: string): void {
  localStorage.setItem(KEY, theme);
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event(THEME_EVENT));
}
