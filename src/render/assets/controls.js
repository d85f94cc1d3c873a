/* global ThinBoxes, Theme, describeBox, describeThinBoxes, element, make */
/* exported Controls */
"use strict";

/** Turns clicks and keys into changes of the page. */
class Controls {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.listenToButtons();
    this.listenToGraph();
    const { columnMenu, searchField } = page;
    columnMenu.addEventListener("change", () => page.go({ column: columnMenu.selectedIndex }));
    searchField.addEventListener("input", () => page.go({ search: searchField.value }, false));
    document.addEventListener("keydown", (event) => this.onKey(event));
    this.theme = new Theme((dark) => {
      page.flame.dark = dark;
      page.flame.draw();
    });
  }

  listenToButtons() {
    const { page } = this;
    const clicks = {
      "callers": () => page.setDirection(false),
      "callees": () => page.setDirection(true),
      "back": () => page.back(),
      "reset": () => page.reset(),
      "pattern": () => page.go({ isPattern: !page.view.isPattern }, false),
      "previous": () => page.goToMatch(-1),
      "next": () => page.goToMatch(1),
      "close-details": () => page.go({ chosen: "" }),
      "toggle-table": () => this.toggleTable(),
      "theme": () => this.theme.toggle(),
    };
    for (const [id, action] of Object.entries(clicks)) {
      element(id).addEventListener("click", action);
    }
  }

  listenToGraph() {
    const { flame } = this.page;
    flame.canvas.addEventListener("mousemove", (event) => this.hover(event));
    flame.canvas.addEventListener("mouseleave", () => (element("tooltip").hidden = true));
    flame.canvas.addEventListener("click", (event) => {
      const box = flame.boxAt(event);
      if (box instanceof ThinBoxes) {
        // The first click zooms to their parent, and the next to the heaviest of them.
        this.page.zoom(flame.focus === box.parent ? box.boxes[0] : box.parent);
      } else if (box) {
        this.page.zoom(box);
      }
    });
    flame.scroller.addEventListener("scroll", () => flame.draw());
    new ResizeObserver(() => flame.layOut()).observe(flame.scroller);
  }

  /** @typedef {Record<string, (() => void) | undefined>} KeyActions */

  /**
   * @param {KeyboardEvent} event
   * @returns {KeyActions}
   */
  actionsFor(event) {
    const { page } = this;
    const target = /** @type {HTMLElement} */ (event.target);
    if (target === page.searchField) {
      return {
        Enter: () => page.goToMatch(event.shiftKey ? -1 : 1),
        Escape: () => {
          page.go({ search: "" }, false);
          page.flame.scroller.focus();
        },
      };
    }
    const search = { "/": () => page.searchField.select() };
    if (target.matches("select")) return search;
    return {
      ...search,
      ...(target.closest("#tables, #verdict") ? {} : this.graphActions(target)),
      c: () => page.go({ column: (page.view.column + 1) % page.columns.length }),
      i: () => page.setDirection(!page.view.leafFirst),
      r: () => element("pattern").click(),
      n: () => page.goToMatch(1),
      N: () => page.goToMatch(-1),
      f: () => this.toggleTable(),
      t: () => this.theme.toggle(),
      Backspace: () => page.back(),
      Escape: () => (page.flame.focus === page.root ? page.reset() : page.zoom(page.root)),
    };
  }

  /**
   * @param {HTMLElement} target
   * @returns {KeyActions}
   */
  graphActions(target) {
    const { flame } = this.page;
    const selected = flame.selected || flame.focus;
    const move = (/** @type {Box | null | undefined} */ box) => {
      flame.scroller.focus();
      this.page.select(box || selected);
    };
    return {
      Enter: target.matches("button, a") ? undefined : () => this.page.zoom(selected),
      ArrowUp: () => move(selected.parent),
      ArrowDown: () => move(flame.below(selected)),
      ArrowLeft: () => move(flame.beside(selected, -1)),
      ArrowRight: () => move(flame.beside(selected, 1)),
    };
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.defaultPrevented || event.isComposing) return;
    const action = this.actionsFor(event)[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { flame } = this.page;
    const box = flame.boxAt(event);
    const tooltip = element("tooltip");
    tooltip.hidden = !box;
    flame.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return;
    const lines = box instanceof ThinBoxes ? describeThinBoxes(box) : describeBox(box);
    tooltip.replaceChildren(...lines.map((line) => make("div", line.slice(0, 1000))));
    tooltip.style.left = "0";
    const { offsetWidth, offsetHeight } = tooltip;
    const fitsBelow = event.clientY + 18 + offsetHeight < innerHeight;
    tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - offsetWidth - 8)}px`;
    tooltip.style.top = `${event.clientY + (fitsBelow ? 18 : -offsetHeight - 8)}px`;
  }

  toggleTable() {
    const tables = element("tables");
    if (tables.contains(document.activeElement)) this.page.flame.scroller.focus();
    tables.hidden = !tables.hidden;
    element("toggle-table").setAttribute("aria-pressed", String(!tables.hidden));
  }
}
