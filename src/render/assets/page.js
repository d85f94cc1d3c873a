// @ts-check
/* global Box, Flame, FunctionTable, Profile, Weights */
/* global describeBox, element, make, shareText, weightText */
"use strict";

/**
 * Names are full of brackets and stars, so a query matches as plain text and as a pattern.
 * Quotes ask for one whole name.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  if (/^".*"$/s.test(query)) return (name) => name === query.slice(1, -1);
  const lower = query.toLowerCase();
  const contains = (/** @type {string} */ name) => name.toLowerCase().includes(lower);
  try {
    const pattern = new RegExp(query, "i");
    return (name) => contains(name) || pattern.test(name);
  } catch {
    return contains;
  }
}

/** Joins the controls, the graph and the table. */
class Page {
  /** @param {PageData} data */
  constructor(data) {
    this.columns = data.columns;
    this.profile = new Profile(data);
    this.weights = new Weights(this.profile, data.columns[data.column]);
    this.leafFirst = false;
    /** @type {Box[]} Earlier zooms. */
    this.history = [];
    this.columnMenu = /** @type {HTMLSelectElement} */ (element("column"));
    this.searchField = /** @type {HTMLInputElement} */ (element("search"));
    this.root = this.makeRoot();
    const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.flame = new Flame(element("graph"), canvas, this.root);
    this.table = new FunctionTable(this.weights, (name) =>
      this.searchFor(this.searchField.value === `"${name}"` ? "" : `"${name}"`));
    this.columnMenu.append(...data.columns.map((column) => make("option", column.name)));
    this.columnMenu.selectedIndex = data.column;
    this.listenToControls();
    this.listenToGraph();
    this.setDark(matchMedia("(prefers-color-scheme: dark)").matches);
    this.search();
    this.show(this.root);
  }

  makeRoot() {
    return new Box(this.weights, this.leafFirst, null, -1, this.weights.stacks);
  }

  listenToControls() {
    /** @type {Record<string, () => void>} */
    const clicks = {
      "callers": () => this.setDirection(false),
      "callees": () => this.setDirection(true),
      "back": () => this.back(),
      "reset": () => this.zoom(this.root),
      "toggle-table": () => this.toggleTable(),
      "theme": () => this.setDark(!this.flame.dark),
    };
    for (const [id, action] of Object.entries(clicks)) {
      element(id).addEventListener("click", action);
    }
    this.columnMenu.addEventListener("change", () => this.setColumn(this.columnMenu.selectedIndex));
    this.searchField.addEventListener("input", () => this.search());
    document.addEventListener("keydown", (event) => this.onKey(event));
    matchMedia("(prefers-color-scheme: dark)")
      .addEventListener("change", (event) => this.setDark(event.matches));
  }

  listenToGraph() {
    const { flame } = this;
    flame.canvas.addEventListener("mousemove", (event) => this.hover(event));
    flame.canvas.addEventListener("mouseleave", () => (element("tooltip").hidden = true));
    flame.canvas.addEventListener("click", (event) => {
      const box = flame.boxAt(event);
      if (box) this.zoom(box);
    });
    flame.scroller.addEventListener("scroll", () => flame.draw());
    new ResizeObserver(() => flame.layOut()).observe(flame.scroller);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || target === this.columnMenu) return;
    if (target === this.searchField) {
      if (event.key === "Escape") this.searchFor("");
      if (event.key === "Escape" || event.key === "Enter") this.flame.scroller.focus();
      return;
    }
    const selected = this.flame.selected || this.flame.focus;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      "/": () => this.searchField.select(),
      "c": () => this.setColumn((this.columnMenu.selectedIndex + 1) % this.columns.length),
      "i": () => this.setDirection(!this.leafFirst),
      "f": () => this.toggleTable(),
      "t": () => this.setDark(!this.flame.dark),
      "Backspace": () => this.back(),
      "Escape": () => (this.flame.focus === this.root ? this.searchFor("") : this.zoom(this.root)),
      "Enter": target.matches("button, tr") ? undefined : () => this.zoom(selected),
      "ArrowUp": () => this.select(selected.parent),
      "ArrowDown": () => this.select(this.below(selected)),
      "ArrowLeft": () => this.select(this.beside(selected, -1)),
      "ArrowRight": () => this.select(this.beside(selected, 1)),
    };
    const action = actions[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  /** @param {Box} box */
  below(box) {
    return (this.flame.rows[box.depth + 1] || []).find((other) => other.parent === box);
  }

  /**
   * @param {Box} box
   * @param {number} step
   */
  beside(box, step) {
    const row = this.flame.rows[box.depth] || [];
    return row[row.indexOf(box) + step];
  }

  /** @param {Box | null | undefined} box */
  select(box) {
    if (!box) return;
    this.flame.selected = box;
    this.flame.scroller.focus();
    this.flame.reveal(box);
    this.flame.draw();
    this.tell(box);
  }

  /** @param {Box} box */
  tell(box) {
    const [name, place, ...weights] = describeBox(box);
    element("status").textContent = [name, ...weights, place].filter(Boolean).join(" · ");
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.flame.boxAt(event);
    const tooltip = element("tooltip");
    tooltip.hidden = !box;
    this.flame.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return;
    tooltip.replaceChildren(...describeBox(box).map((line) => make("div", line.slice(0, 1000))));
    tooltip.style.left = "0";
    const { offsetWidth, offsetHeight } = tooltip;
    const fitsBelow = event.clientY + 18 + offsetHeight < innerHeight;
    tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - offsetWidth - 8)}px`;
    tooltip.style.top = `${event.clientY + (fitsBelow ? 18 : -offsetHeight - 8)}px`;
  }

  /** @param {Box} box */
  zoom(box) {
    if (box !== this.flame.focus) this.history.push(this.flame.focus);
    this.show(box);
  }

  back() {
    this.show(this.history.pop() || this.root);
  }

  /** @param {Box} box */
  show(box) {
    this.flame.focus = box;
    this.flame.selected = box === this.root ? null : box;
    this.flame.layOut();
    this.flame.reveal(box);
    this.tell(box);
    element("tooltip").hidden = true;
    element("legend").hidden = !this.weights.isChange;
    element("back").toggleAttribute("disabled", !this.history.length && box === this.root);
    element("reset").toggleAttribute("disabled", box === this.root);
  }

  /** @param {number[]} path The symbols that lead to the box to zoom to, as far as they exist. */
  rebuild(path) {
    this.root = this.makeRoot();
    this.history = [];
    let box = this.root;
    for (const symbol of path) {
      const child = box.children.find((other) => other.symbol === symbol);
      if (!child) break;
      box = child;
    }
    this.show(box);
  }

  /** @param {number} index */
  setColumn(index) {
    const path = [];
    for (let box = this.flame.focus; box.parent; box = box.parent) path.push(box.symbol);
    this.columnMenu.selectedIndex = index;
    this.weights = new Weights(this.profile, this.columns[index]);
    this.table.weights = this.weights;
    this.rebuild(path.reverse());
    this.search();
  }

  /** @param {boolean} leafFirst */
  setDirection(leafFirst) {
    this.leafFirst = leafFirst;
    element("callers").setAttribute("aria-pressed", String(!leafFirst));
    element("callees").setAttribute("aria-pressed", String(leafFirst));
    this.rebuild([]);
  }

  /** @param {boolean} dark */
  setDark(dark) {
    document.documentElement.classList.toggle("dark", dark);
    this.flame.dark = dark;
    this.flame.draw();
  }

  toggleTable() {
    const section = element("functions");
    section.hidden = !section.hidden;
    element("toggle-table").setAttribute("aria-pressed", String(!section.hidden));
  }

  /** @param {string} query */
  searchFor(query) {
    this.searchField.value = query;
    this.search();
  }

  search() {
    const query = this.searchField.value;
    const test = matcher(query);
    const matches = query ? Uint8Array.from(this.profile.symbols, ([name]) => +test(name)) : null;
    const weight = matches ? this.weights.matched(matches) : 0;
    element("matched").textContent = matches
      ? `Matched ${shareText(this.weights, weight)} (${weightText(this.weights, weight)})`
      : "";
    this.flame.matches = matches;
    // Choosing a row searches for its name, and should not empty the table around it.
    this.table.matches = query.startsWith('"') ? null : matches;
    this.flame.draw();
    this.table.draw();
  }
}

new Page(JSON.parse(element("data").textContent || ""));
