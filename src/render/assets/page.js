// @ts-check
/* global Address, Box, Controls, Details, Flame, FunctionTable, LabelFilter, Profile, Search */
/* global Weights, describeBox, describeTotals, element, make, shareText, weightText */
"use strict";

/** Shows a view. Every change goes through show(), so the controls and the figures agree. */
class Page {
  /** @param {PageData} data */
  constructor(data) {
    this.columns = data.columns;
    this.profile = new Profile(data);
    this.address = new Address(data);
    this.view = this.address.read();
    /** @type {string[][]} For the page's own Back button. */
    this.earlierZooms = [];
    this.columnMenu = /** @type {HTMLSelectElement} */ (element("column"));
    this.columnMenu.append(...data.columns.map((column) => make("option", column.name)));
    this.searchField = /** @type {HTMLInputElement} */ (element("search"));
    this.weights = this.makeWeights();
    this.root = this.makeRoot();
    this.search = new Search(this.root, this.view);
    const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.flame = new Flame(element("graph"), canvas, this.root);
    this.table = new FunctionTable(this.weights, (symbol) => this.choose(symbol));
    this.details = new Details((symbol) => this.choose(symbol));
    this.labelFilter = new LabelFilter((labels) => this.go({ labels }));
    document.body.classList.toggle("comparison", this.profile.hasBase);
    this.draw(() => true);
    addEventListener("popstate", () => {
      this.earlierZooms = [];
      this.show(this.address.read());
    });
    // A browser may put old values back into the controls when it returns to the page.
    addEventListener("pageshow", () => this.drawControls());
  }

  makeWeights() {
    return new Weights(this.profile, this.columns[this.view.column], this.view.labels);
  }

  makeRoot() {
    return new Box(this.weights, this.view.leafFirst, null, -1, this.weights.stacks);
  }

  /**
   * @param {Partial<View>} change
   * @param {boolean} [isStep] Whether the browser's Back should undo it.
   */
  go(change, isStep = true) {
    this.show({ ...this.view, ...change });
    this.address.write(this.view, isStep);
  }

  /** @param {View} view */
  show(view) {
    const old = this.view;
    const changed = (/** @type {(keyof View)[]} */ ...fields) =>
      fields.some((field) => JSON.stringify(old[field]) !== JSON.stringify(view[field]));
    this.view = view;
    if (changed("column", "labels")) this.weights = this.makeWeights();
    if (changed("column", "labels", "leafFirst")) this.root = this.makeRoot();
    if (this.search.root !== this.root || changed("search", "isPattern", "chosen")) {
      this.search = new Search(this.root, view);
    }
    this.draw(changed);
  }

  /** @param {(...fields: (keyof View)[]) => boolean} changed */
  draw(changed) {
    const { view, weights, search, flame, table } = this;
    const chosen = this.profile.symbols.findIndex(([name]) => name === view.chosen);
    if (changed("column", "labels")) this.labelFilter.show(weights, view.labels);
    if (changed("column", "labels", "chosen")) {
      this.details.show(weights, chosen);
      table.mark(chosen);
    }
    if (changed("column", "labels", "search", "isPattern")) {
      table.weights = weights;
      table.matches = view.search && search.isValid ? search.symbols : null;
      table.draw();
    }
    flame.matches = search.isActive ? search.titles : null;
    flame.chosen = chosen;
    if (changed("column", "labels", "leafFirst", "zoom")) {
      flame.focus = this.root.descend(view.zoom);
      flame.layOut();
      this.select(flame.focus);
      element("tooltip").hidden = true;
    }
    flame.draw();
    this.drawControls();
  }

  drawControls() {
    const { view, weights, search } = this;
    const isZoomed = this.flame.focus !== this.root;
    this.columnMenu.selectedIndex = view.column;
    if (this.searchField.value !== view.search) this.searchField.value = view.search;
    element("callers").setAttribute("aria-pressed", String(!view.leafFirst));
    element("callees").setAttribute("aria-pressed", String(view.leafFirst));
    element("pattern").setAttribute("aria-pressed", String(view.isPattern));
    element("back").toggleAttribute("disabled", !this.earlierZooms.length && !isZoomed);
    element("reset").toggleAttribute("disabled",
      !isZoomed && !view.search && !view.chosen && !view.labels.length);
    element("previous").toggleAttribute("disabled", !search.stacks.length);
    element("next").toggleAttribute("disabled", !search.stacks.length);
    element("legend").hidden = !weights.isChange;
    element("totals").textContent = describeTotals(this.root, view.labels.length > 0);
    const problem = search.isValid ? "" : "Not a regular expression";
    element("matched").textContent = search.isActive
      ? `Matched ${shareText(weights, search.weight)} (${weightText(weights, search.weight)})`
      : problem;
    element("position").textContent =
      search.position < 0 ? "" : `· ${search.position + 1} of ${search.boxes.length}`;
  }

  /** @param {Box} box */
  select(box) {
    this.flame.selected = box === this.root ? null : box;
    this.flame.reveal(box);
    this.flame.draw();
    const [name, place, ...weights] = describeBox(box);
    element("status").textContent = [name, ...weights, place].filter(Boolean).join(" · ");
  }

  /** @param {Box} box */
  zoom(box) {
    if (box === this.flame.focus) return;
    this.earlierZooms.push(this.view.zoom);
    this.go({ zoom: box.path });
  }

  back() {
    this.go({ zoom: this.earlierZooms.pop() || [] });
  }

  reset() {
    if (this.view.zoom.length) this.earlierZooms.push(this.view.zoom);
    this.go({ zoom: [], search: "", chosen: "", labels: [] });
  }

  /** @param {boolean} leafFirst */
  setDirection(leafFirst) {
    if (leafFirst === this.view.leafFirst) return;
    this.earlierZooms = [];
    this.go({ leafFirst, zoom: [] });
  }

  /** @param {number} symbol Choosing it again lets go of it. */
  choose(symbol) {
    const [name] = this.profile.symbols[symbol];
    this.go({ chosen: name === this.view.chosen ? "" : name });
  }

  /** @param {1 | -1} step */
  goToMatch(step) {
    const box = this.search.advance(step);
    if (!box) return;
    this.zoom(this.flame.focusFor(box));
    this.select(box);
    this.drawControls();
  }
}

new Controls(new Page(JSON.parse(element("data").textContent || "")));
