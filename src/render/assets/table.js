/* global amountText, element, fitNumbersIn, make, nameCell, placeText, shortenIn, weightCells */
/* global growthText, makeRow, significant */
/* exported FunctionTable, listenToRows */
"use strict";

const MOST_ROWS = 200;
/** @type {Record<string, number | undefined>} */
const ROW_STEPS = {
  ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity,
  ArrowLeft: 0, ArrowRight: 0,
};

/**
 * Lets the mouse and the keys move among rows that name a function, and choose one.
 * @param {HTMLElement} body
 * @param {(symbol: number) => void} onChoose
 */
function listenToRows(body, onChoose) {
  const rowOf = (/** @type {Event} */ event) =>
    /** @type {HTMLElement} */ (event.target).closest("tr");
  body.addEventListener("click", (event) => {
    const row = rowOf(event);
    if (row?.dataset.symbol) onChoose(Number(row.dataset.symbol));
  });
  body.addEventListener("keydown", (event) => {
    const row = rowOf(event);
    const step = ROW_STEPS[event.key];
    if (!row?.dataset.symbol || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Enter" || event.key === " ") {
      onChoose(Number(row.dataset.symbol));
    } else if (step !== undefined) {
      const rows = Array.from(body.querySelectorAll("tr")).filter((each) => each.dataset.symbol);
      rows[Math.max(0, Math.min(rows.indexOf(row) + step, rows.length - 1))].focus();
    } else {
      return;
    }
    event.preventDefault();
  });
}

/**
 * @param {Weights} weights
 * @returns {Record<string, (symbol: number) => number>} By the `data-order` of a heading.
 */
function figuresOf({ functions, baseFunctions }) {
  return {
    flat: (symbol) => functions.flat[symbol],
    flatBefore: (symbol) => -baseFunctions.flat[symbol],
    flatAfter: (symbol) => functions.flat[symbol] - baseFunctions.flat[symbol],
    cumulative: (symbol) => functions.cumulative[symbol],
    cumulativeBefore: (symbol) => -baseFunctions.cumulative[symbol],
    cumulativeAfter: (symbol) => functions.cumulative[symbol] - baseFunctions.cumulative[symbol],
  };
}

/** The top functions, or those that a search matches. */
class FunctionTable {
  /**
   * @param {Weights} weights
   * @param {(symbol: number) => void} onChoose
   */
  constructor(weights, onChoose) {
    this.weights = weights;
    /** @type {Uint8Array | null} By symbol. */
    this.matches = null;
    this.chosen = -1;
    this.order = "flat";
    this.reversed = false;
    this.body = element("rows");
    this.headings = Array.from(document.querySelectorAll("th")).filter((th) => th.dataset.order);
    for (const heading of this.headings) {
      heading.addEventListener("click", () => this.sortBy(heading.dataset.order || ""));
    }
    listenToRows(this.body, onChoose);
    new ResizeObserver(() => shortenIn(this.body)).observe(element("functions"));
  }

  /** @param {string} order */
  sortBy(order) {
    this.reversed = order === this.order && !this.reversed;
    this.order = order;
    this.draw();
  }

  sortedSymbols() {
    const figures = figuresOf(this.weights);
    const symbols = Array.from(this.weights.profile.symbols.keys()).filter((symbol) =>
      (!this.matches || this.matches[symbol]) &&
      (figures.flat(symbol) || figures.cumulative(symbol) || figures.cumulativeBefore(symbol)));
    const figure = figures[this.order];
    if (figure) {
      // Growth comes first, then what shrank, and last what did not change.
      const of = (/** @type {number} */ symbol) => significant(this.weights.column, figure(symbol));
      symbols.sort((a, b) =>
        Number(of(b) > 0) - Number(of(a) > 0) || Math.abs(of(b)) - Math.abs(of(a)));
    }
    return this.reversed ? symbols.reverse() : symbols;
  }

  /** @param {number} symbol */
  functionRow(symbol) {
    const { weights } = this;
    const { symbols, hasBase } = weights.profile;
    const figures = figuresOf(weights);
    const row = makeRow([], symbol);
    for (const kind of ["flat", "cumulative"]) {
      const change = figures[kind](symbol);
      const [amountCell, shareCell] = weightCells(weights, change);
      const growth = growthText(weights.column, figures[`${kind}Before`](symbol), change);
      row.append(amountCell, ...(hasBase ? [make("td", growth, "growth")] : []), shareCell);
      for (const side of hasBase ? ["Before", "After"] : []) {
        const amount = amountText(weights.column, figures[kind + side](symbol));
        row.append(make("td", amount, "number side"));
      }
    }
    const place = placeText(symbols[symbol]);
    const placeCell = make("td", place.split("/").slice(-2).join("/"), "place");
    row.append(nameCell(symbols[symbol][0]), Object.assign(placeCell, { title: place }));
    return row;
  }

  /**
   * Marks a row without making the rows anew, which would lose the focus and the scroll position.
   * @param {number} symbol
   */
  mark(symbol) {
    this.chosen = symbol;
    const rows = Array.from(this.body.querySelectorAll("tr"));
    const chosen = rows.find((row) => row.dataset.symbol === String(symbol));
    for (const row of rows) {
      row.setAttribute("aria-current", String(row === chosen));
      row.tabIndex = row === (chosen || rows[0]) ? 0 : -1;
    }
    chosen?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} count Of the functions that could be listed. */
  remark(count) {
    if (count > MOST_ROWS) return `${count - MOST_ROWS} more: search to find them.`;
    if (count) return "";
    if (!this.matches) return "No samples to show.";
    return this.matches.includes(1) ? "The functions that match have no weight here."
      : "No function matches the search.";
  }

  draw() {
    const symbols = this.sortedSymbols();
    const hadFocus = this.body.contains(document.activeElement);
    this.body.replaceChildren(...symbols.slice(0, MOST_ROWS).map((id) => this.functionRow(id)));
    element("more").textContent = this.remark(symbols.length);
    const ascending = (this.order === "name") !== this.reversed;
    for (const heading of this.headings) {
      heading.removeAttribute("aria-sort");
      if (heading.dataset.order === this.order) {
        heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      }
    }
    fitNumbersIn(element("functions"));
    this.mark(this.chosen);
    shortenIn(this.body);
    element("functions").scrollTop = 0;
    if (hadFocus) this.body.querySelector("tr")?.focus();
  }
}
