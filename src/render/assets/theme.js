/* exported Theme */
"use strict";

const THEME_KEY = "pprof-upload-theme";

/** Light or dark, for a flame graph and for the list of a folder. */
class Theme {
  /** @param {(dark: boolean) => void} [onChange] */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {string | null} Null follows the system. */
    this.chosen = null;
    this.system = matchMedia("(prefers-color-scheme: dark)");
    this.system.addEventListener("change", () => this.apply());
    addEventListener("pageshow", () => this.apply());
    const url = new URL(location.href);
    this.apply(url.searchParams.get("theme"));
    if (url.searchParams.has("theme")) {
      url.searchParams.delete("theme");
      history.replaceState(history.state, "", url);
    }
  }

  get isDark() {
    return this.chosen ? this.chosen === "dark" : this.system.matches;
  }

  /** @param {string | null} [choice] A new one, which is then remembered. */
  apply(choice) {
    this.chosen = choice || this.chosen;
    try {
      if (choice) localStorage.setItem(THEME_KEY, choice);
      this.chosen = localStorage.getItem(THEME_KEY);
    } catch {
      // A browser may forbid storage. The choice then lasts until the page is closed.
    }
    document.documentElement.classList.toggle("dark", this.isDark);
    // Firefox gives each local file a storage of its own, so the links carry the choice along.
    for (const link of document.querySelectorAll("a")) {
      if (this.chosen && link.pathname.endsWith(".html")) link.search = `theme=${this.chosen}`;
    }
    this.onChange?.(this.isDark);
  }

  toggle() {
    this.apply(this.isDark ? "light" : "dark");
  }
}
