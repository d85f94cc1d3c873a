// @ts-check
/* exported Address */
"use strict";

/**
 * @typedef {object} View All that a link to the page can ask for.
 * @property {number} column
 * @property {boolean} leafFirst
 * @property {Label[]} labels
 * @property {string[]} zoom The names that lead to the box that takes the full width.
 * @property {string} search
 * @property {boolean} isPattern
 * @property {string} chosen The name of the function whose details are shown.
 */

/** Keeps the view after the address's #. It holds names, so it suits a page that is made anew. */
class Address {
  /** @param {PageData} data */
  constructor(data) {
    this.usualColumn = data.column;
    this.columnNames = data.columns.map(({ name }, index) =>
      (data.columns.findIndex((other) => other.name === name) === index ? name : String(index)));
  }

  /** @returns {View} */
  read() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const column = this.columnNames.indexOf(fields.get("column") ?? "\0");
    const values = fields.getAll("is");
    return {
      column: column < 0 ? this.usualColumn : column,
      leafFirst: fields.get("first") === "callees",
      labels: fields.getAll("label").map((key, at) => [key, values[at] || ""]),
      zoom: fields.getAll("zoom"),
      search: fields.get("pattern") ?? fields.get("search") ?? "",
      isPattern: fields.has("pattern"),
      chosen: fields.get("function") || "",
    };
  }

  /** @param {View} view */
  spell(view) {
    const fields = new URLSearchParams();
    if (view.column !== this.usualColumn) fields.set("column", this.columnNames[view.column]);
    if (view.leafFirst) fields.set("first", "callees");
    for (const [key, value] of view.labels) {
      fields.append("label", key);
      fields.append("is", value);
    }
    if (view.isPattern) fields.set("pattern", view.search);
    else if (view.search) fields.set("search", view.search);
    if (view.chosen) fields.set("function", view.chosen);
    for (const name of view.zoom) fields.append("zoom", name);
    return fields.toString();
  }

  /**
   * @param {View} view
   * @param {boolean} isStep Whether the browser's Back should undo it.
   */
  write(view, isStep) {
    const url = new URL(location.href);
    url.hash = this.spell(view);
    if (url.href === location.href) return;
    if (isStep) history.pushState(null, "", url);
    else history.replaceState(null, "", url);
  }
}
