// @ts-check
/* global element, make, placeText, shareText, shorten, weightText */
/* exported FunctionTable */
"use strict";

const MOST_ROWS = 200;
const LONGEST_NAME = 120;

/** The top functions, or those that a search matches. */
class FunctionTable {
  /**
   * @param {Weights} weights
   * @param {(name: string) => void} onChoose
   */
  constructor(weights, onChoose) {
    this.weights = weights;
    this.onChoose = onChoose;
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.order = "flat";
    this.reversed = false;
    this.headings = Array.from(document.querySelectorAll("th")).filter((th) => th.dataset.order);
    for (const heading of this.headings) {
      heading.addEventListener("click", () => this.sortBy(heading.dataset.order || ""));
    }
  }

  /** @param {string} order */
  sortBy(order) {
    this.reversed = order === this.order && !this.reversed;
    this.order = order;
    this.draw();
  }

  sortedSymbols() {
    const { flat, cumulative } = this.weights;
    const symbols = Array.from(flat.keys()).filter((symbol) =>
      (flat[symbol] || cumulative[symbol]) && (!this.matches || this.matches[symbol]));
    if (this.order !== "name") {
      const key = this.order === "flat" ? flat : cumulative;
      symbols.sort((a, b) => Math.abs(key[b]) - Math.abs(key[a]));
    }
    return this.reversed ? symbols.reverse() : symbols;
  }

  /** @param {number} symbol */
  makeRow(symbol) {
    const { weights } = this;
    const [name] = weights.profile.symbols[symbol];
    const place = placeText(weights.profile.symbols[symbol]);
    const row = make("tr", "");
    for (const value of [weights.flat[symbol], weights.cumulative[symbol]]) {
      const share = make("td", shareText(weights, value), "share");
      share.style.setProperty("--part", shareText(weights, Math.abs(value)));
      row.append(make("td", weightText(weights, value), "number"), share);
    }
    row.append(make("td", shorten(name, LONGEST_NAME), "name"));
    row.append(make("td", place.split("/").slice(-2).join("/"), "place"));
    row.title = `${name}\n${place}`;
    row.tabIndex = 0;
    row.addEventListener("click", () => this.onChoose(name));
    row.addEventListener("keydown", (event) => event.key === "Enter" && this.onChoose(name));
    return row;
  }

  draw() {
    const symbols = this.sortedSymbols();
    element("rows").replaceChildren(...symbols.slice(0, MOST_ROWS).map((id) => this.makeRow(id)));
    element("more").textContent =
      symbols.length > MOST_ROWS ? `${symbols.length - MOST_ROWS} more: search to find them.` : "";
    const ascending = (this.order === "name") !== this.reversed;
    for (const heading of this.headings) {
      heading.removeAttribute("aria-sort");
      if (heading.dataset.order === this.order) {
        heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      }
    }
  }
}
