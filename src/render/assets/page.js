/* global Address, Box, Controls, Details, Flame, FunctionTable, LabelFilter, Profile, Search */
/* global VerdictTable, Weights, describeBox, describeTotals, element, make, sectionColumns */
/* global shareText, shortenIn, weightText */
"use strict";

/** Shows a view. Every change goes through show(), so the controls and the figures agree. */
class Page {
  /**
   * @param {PageData} data
   * @param {Verdict | null} verdict Only `compare` gives one.
   */
  constructor(data, verdict) {
    this.profile = new Profile(data);
    this.columns = verdict ? sectionColumns(verdict, this.profile, data.columns) : data.columns;
    this.address = new Address(this.columns, verdict ? verdict.worst : data.column);
    this.view = this.address.read();
    /** For the page's own Back button. */
    this.earlierZooms = this.address.readEarlierZooms();
    this.columnMenu = /** @type {HTMLSelectElement} */ (element("column"));
    this.columnMenu.append(...this.columns.map(({ name, caption }) => new Option(caption || name)));
    const choose = this.choose.bind(this);
    this.verdictTable = verdict && new VerdictTable(verdict, this.profile, choose);
    this.searchField = /** @type {HTMLInputElement} */ (element("search"));
    this.weights = this.makeWeights();
    this.root = this.makeRoot();
    this.search = new Search(this.root, this.view);
    this.flame = new Flame(this.root);
    this.table = new FunctionTable(this.weights, choose);
    this.details = new Details(choose);
    this.labelFilter = new LabelFilter((labels) => this.go({ labels }));
    document.body.classList.toggle("comparison", this.profile.hasBase);
    this.draw(() => true);
    addEventListener("popstate", () => {
      this.earlierZooms = this.address.readEarlierZooms();
      this.show(this.address.read());
    });
    new ResizeObserver(() => this.fitStatus()).observe(element("graph"));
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
    this.show({ ...this.view, match: -1, ...change });
    this.address.write(this.view, isStep, this.earlierZooms);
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
    const focused = document.activeElement;
    const wasChosen = this.flame.chosen;
    this.draw(changed);
    this.keepFocus(focused, wasChosen);
  }

  /**
   * The keys would start over at the top if what had the focus has been hidden or disabled.
   * @param {Element | null} focused Before the change.
   * @param {number} wasChosen A symbol.
   */
  keepFocus(focused, wasChosen) {
    const isUsable = (/** @type {Element | null} */ each) =>
      each && each !== document.body && each.getClientRects().length && !each.matches(":disabled");
    if (focused === document.body || isUsable(document.activeElement)) return;
    const row = element("details").contains(focused) &&
      element("rows").querySelector(`[data-symbol="${wasChosen}"]`);
    /** @type {HTMLElement} */ (row || this.flame.scroller).focus();
  }

  /** @param {(...fields: (keyof View)[]) => boolean} changed */
  draw(changed) {
    const { view, weights, search, flame, table } = this;
    const chosen = this.profile.symbols.findIndex(([name]) => name === view.chosen);
    if (changed("column")) this.verdictTable?.show(view.column);
    if (changed("column", "labels")) this.labelFilter.show(weights, view.labels);
    if (changed("column", "labels", "chosen")) {
      this.details.show(weights, chosen);
      table.mark(chosen);
    }
    if (changed("column", "labels", "search", "isPattern")) {
      table.weights = weights;
      table.matches = view.search.trim() && search.isValid ? search.symbols : null;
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
    const match = view.match >= 0 && search.boxes[view.match];
    if (match) search.position = view.match;
    this.drawControls();
    if (match) {
      this.select(match);
    } else if (search.isActive && changed("column", "labels", "leafFirst", "search", "chosen")) {
      flame.revealAny((box) => Boolean(search.titles[box.title]));
    }
    flame.draw();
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
    element("totals").textContent = describeTotals(this.root);
    element("totals").hidden = Boolean(this.verdictTable) && !weights.isFiltered;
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
    element("status").replaceChildren(
      Object.assign(make("span", "", "name"), { title: name }),
      make("span", " · ", "dot"),
      make("span", weights.join(" · "), "figures"),
      make("span", place && ` · ${place}`, "file"));
    this.fitStatus();
  }

  /** The name gives way to the figures. */
  fitStatus() {
    const name = /** @type {HTMLElement} */ (element("status").firstElementChild);
    name.textContent = name.title.slice(0, 1000);
    if (name.scrollWidth > name.clientWidth) shortenIn(element("status"));
  }

  /** @param {Box} box */
  zoom(box) {
    if (box === this.flame.focus) return;
    this.earlierZooms.push(this.view.zoom);
    this.go({ zoom: box.path });
  }

  /** A link brings no earlier zooms along, so there it goes out by one call. */
  back() {
    this.go({ zoom: this.earlierZooms.pop() || this.flame.focus.path.slice(0, -1) });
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
    if (!this.view.chosen || this.flame.revealAny((box) => box.symbol === symbol)) return;
    const [heaviest] = new Search(this.root, { ...this.view, search: "" }).boxes;
    if (heaviest) this.goToBox(heaviest, {}, false);
  }

  /**
   * Zooms until the box is wide enough to read, and selects it.
   * @param {Box} box
   * @param {Partial<View>} change
   * @param {boolean} mayBeStep Whether the browser's Back should undo a zoom.
   */
  goToBox(box, change, mayBeStep) {
    const focus = this.flame.focusFor(box);
    const zooms = focus !== this.flame.focus;
    if (zooms) this.earlierZooms.push(this.view.zoom);
    this.go({ ...change, zoom: focus.path }, zooms && mayBeStep);
    this.select(box);
  }

  /** @param {1 | -1} step */
  goToMatch(step) {
    const box = this.search.advance(step);
    if (box) this.goToBox(box, { match: this.search.position }, true);
  }
}

const readJson = (/** @type {string} */ id) => JSON.parse(element(id)?.textContent || "null");
new Controls(new Page(readJson("data"), readJson("verdict-data")));
