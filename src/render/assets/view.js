/* exported Address */
"use strict";

const MOST_EARLIER_ZOOMS = 100;

/**
 * @typedef {object} View All that a link to the page can ask for.
 * @property {number} column
 * @property {boolean} leafFirst
 * @property {Label[]} labels
 * @property {string[]} zoom The names that lead to the box that takes the full width.
 * @property {string} search
 * @property {boolean} isPattern
 * @property {string} chosen The name of the function whose details are shown.
 * @property {number} match The position of the match that was just gone to, or -1.
 */

/** Keeps the view after the address's #. It holds names, so it suits a page that is made anew. */
class Address {
  /**
   * @param {Column[]} columns
   * @param {number} usualColumn
   */
  constructor(columns, usualColumn) {
    const names = columns.map(({ name }) => name);
    this.usualColumn = usualColumn;
    this.columnNames = names.map((name, at) => (names.indexOf(name) === at ? name : String(at)));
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
      match: (Number(fields.get("match")) || 0) - 1,
    };
  }

  /** @returns {string[][]} They are kept in the history's entry, which outlasts a reload. */
  readEarlierZooms() {
    return history.state?.earlierZooms || [];
  }

  /**
   * @param {View} view
   * @param {boolean} isStep Whether the browser's Back should undo it.
   * @param {string[][]} earlierZooms
   */
  write(view, isStep, earlierZooms) {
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
    if (view.match >= 0) fields.set("match", String(view.match + 1));
    for (const name of view.zoom) fields.append("zoom", name);
    const url = new URL(location.href);
    url.hash = fields.toString();
    const state = { earlierZooms: earlierZooms.slice(-MOST_EARLIER_ZOOMS) };
    if (isStep && url.href !== location.href) history.pushState(state, "", url);
    else history.replaceState(state, "", url);
  }
}
