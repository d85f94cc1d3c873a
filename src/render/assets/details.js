/* global element, fitNumbersIn, listenToRows, make, makeRow, nameCell, placeText */
/* global shortenIn, weightCells, weightText */
/* exported Details */
"use strict";

const MOST_DETAILS = 50;

/** Sums to which a stack adds once, however often recursion repeats a key in it. */
class Tally {
  constructor() {
    /** @type {Map<number, {weight: number, stack: number}>} */
    this.entries = new Map();
  }

  /**
   * @param {number} key
   * @param {number} stack
   * @param {number} value
   */
  add(key, stack, value) {
    const entry = this.entries.get(key);
    if (entry?.stack !== stack) this.entries.set(key, { weight: this.get(key) + value, stack });
  }

  /** @param {number} key */
  get(key) {
    return this.entries.get(key)?.weight || 0;
  }
}

/**
 * As in pprof, a function is not its own caller.
 * @param {Weights} weights
 * @param {number} symbol
 */
function weighSurroundings({ profile, stacks, column }, symbol) {
  const { starts, frames, symbolOf, sites } = profile;
  const { values } = column;
  const [callers, callees, lines, flatLines] = [new Tally(), new Tally(), new Tally(), new Tally()];
  for (const stack of stacks) {
    const value = values[stack];
    const [first, last] = [starts[stack], starts[stack + 1] - 1];
    for (let at = first; at <= last; at++) {
      const site = frames[at];
      if (symbolOf[site] !== symbol) continue;
      const caller = at > first ? symbolOf[frames[at - 1]] : symbol;
      const callee = at < last ? symbolOf[frames[at + 1]] : symbol;
      if (caller !== symbol) callers.add(caller, stack, value);
      if (callee !== symbol) callees.add(callee, stack, value);
      const [, , line, address] = sites[site];
      if (line > 0 || address) lines.add(site, stack, value);
      if (at === last) flatLines.add(site, stack, value);
    }
  }
  return { callers, callees, lines, flatLines };
}

/**
 * @param {string} id
 * @param {Tally} tally
 * @param {string} none
 * @param {(key: number) => HTMLElement} rowFor
 */
function fillDetails(id, tally, none, rowFor) {
  const keys = Array.from(tally.entries.keys())
    .sort((a, b) => Math.abs(tally.get(b)) - Math.abs(tally.get(a)) || a - b);
  const rows = keys.slice(0, MOST_DETAILS).map(rowFor);
  if (!keys.length || keys.length > rows.length) {
    const text = keys.length ? `${keys.length - rows.length} more` : none;
    rows.push(makeRow([Object.assign(make("td", text, "note"), { colSpan: 3 })]));
  }
  element(id).replaceChildren(...rows);
}

/** The chosen function's callers, callees and hottest lines. */
class Details {
  /** @param {(symbol: number) => void} onChoose */
  constructor(onChoose) {
    this.panel = element("details");
    for (const id of ["caller-rows", "callee-rows"]) {
      listenToRows(element(id), (symbol) => {
        onChoose(symbol);
        // The row that had the focus is gone.
        const next = element(id).querySelector("tr[tabindex]") || element("close-details");
        /** @type {HTMLElement} */ (next).focus({ preventScroll: true });
      });
    }
    new ResizeObserver(() => shortenIn(this.panel)).observe(this.panel);
  }

  /**
   * @param {Weights} weights
   * @param {number} symbol -1 hides the panel.
   */
  show(weights, symbol) {
    this.panel.hidden = symbol < 0;
    if (symbol < 0) return;
    const { symbols, sites, texts } = weights.profile;
    const { callers, callees, lines, flatLines } = weighSurroundings(weights, symbol);
    const functionRow = (/** @type {Tally} */ tally) => (/** @type {number} */ other) =>
      makeRow([...weightCells(weights, tally.get(other)), nameCell(symbols[other][0])], other);
    element("chosen-name").textContent = symbols[symbol][0].slice(0, 1000);
    const hasWeight = flatLines.entries.size + callers.entries.size + callees.entries.size > 0;
    const samples = weights.isFiltered ? "the samples with these labels" : weights.column.name;
    element("no-weight").textContent = hasWeight ? "" : `It has no weight in ${samples}.`;
    element("surroundings").hidden = !hasWeight;
    fillDetails("caller-rows", callers, "None", functionRow(callers));
    fillDetails("callee-rows", callees, "None", functionRow(callees));
    fillDetails("line-rows", lines, "The profile has no line numbers for it.", (site) => {
      const [, file, line, address] = sites[site];
      return makeRow([...weightCells(weights, lines.get(site)),
        make("td", weightText(weights, flatLines.get(site)), "number"),
        nameCell(address || placeText(["", texts[file], line]) || `line ${line}`)]);
    });
    this.panel.scrollTop = 0;
    fitNumbersIn(this.panel);
    shortenIn(this.panel);
  }
}
