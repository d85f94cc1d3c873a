/* exported element, fitNumbersIn, make, makeRow, nameCell, weightCells */
/* exported amountText, weightText, shareText, growthText, placeText */
/* exported describeBox, describeThinBoxes, describeTotals, significant */
"use strict";

/** @type {Record<Column["dimension"], [number, string][]>} From the largest. */
const UNITS = {
  time: [[3600e9, "h"], [1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]],
  size: [[2 ** 40, "TB"], [2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "kB"], [1, "B"]],
  count: [],
};
const GROUPED = new Intl.NumberFormat("en-US");

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Text from the profile reaches the page only through textContent.
 * @param {string} tag
 * @param {string} text
 * @param {string} [className]
 */
function make(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/**
 * @param {HTMLElement[]} cells
 * @param {number} [symbol] The function that the row names, and that a click on it chooses.
 */
function makeRow(cells, symbol = -1) {
  const row = make("tr", "");
  row.append(...cells);
  if (symbol >= 0) {
    row.dataset.symbol = String(symbol);
    row.tabIndex = 0;
  }
  return row;
}

/**
 * shortenIn() fits its text to its width.
 * @param {string} name
 */
function nameCell(name) {
  return Object.assign(make("td", name.slice(0, 200), "name"), { title: name });
}

/**
 * @param {Weights} weights
 * @param {number} value
 */
function weightCells(weights, value) {
  const share = make("td", shareText(weights, value), "share");
  share.style.setProperty("--part", shareText(weights, Math.abs(value)));
  return [make("td", weightText(weights, value), "number"), share];
}

/**
 * Tells the style sheet how long the numbers are, since one that wraps reads as two.
 * @param {HTMLElement} parent
 */
function fitNumbersIn(parent) {
  const cells = Array.from(parent.querySelectorAll("td.number"));
  const longest = Math.max(0, ...cells.map((cell) => String(cell.textContent).length));
  parent.style.setProperty("--digits", String(longest));
}

/**
 * Rounds as printf does in the other views: an exact tie goes to the even digit, where toFixed
 * goes up. The two differ only at .125 and .625.
 * @param {number} number
 */
function twoDecimals(number) {
  return (Math.abs(number) % 0.5 === 0.125 ? Math.trunc(number * 100) / 100 : number).toFixed(2);
}

/**
 * Sums of fractions leave rounding errors, which must not read as a change.
 * @param {Column} column
 * @param {number} value
 */
function significant(column, value) {
  return Math.abs(value) <= (column.resolution || 0) ? 0 : value;
}

/**
 * @param {Column} column
 * @param {number} value
 */
function amountText(column, value) {
  const exact = significant(column, value) * column.scale;
  const units = UNITS[column.dimension];
  // As in the table of `compare`, only a small figure shows its fraction.
  if (exact && Math.abs(exact) < 100) {
    return Number(exact.toPrecision(3)) + (units[units.length - 1]?.[1] || "");
  }
  const amount = Math.sign(exact) * Math.round(Math.abs(exact));
  const [size, unit] = units.find(([least]) => Math.abs(amount) >= least) || [1, ""];
  return unit ? Number(twoDecimals(amount / size)) + unit : GROUPED.format(amount || 0);
}

/**
 * @param {Weights} weights
 * @param {number} value
 */
function weightText(weights, value) {
  const { isChange, column } = weights;
  return (isChange && significant(column, value) > 0 ? "+" : "") + amountText(column, value);
}

/**
 * @param {Weights} weights
 * @param {number} value
 */
function shareText(weights, value) {
  const { total, column } = weights;
  return `${twoDecimals(total ? (100 * significant(column, value)) / total : 0)}%`;
}

/**
 * A change relative to the same thing's weight before, worded as `compare` does.
 * @param {Column} column
 * @param {number} before
 * @param {number} change
 */
function growthText(column, before, change) {
  if (!significant(column, before)) return significant(column, change) ? "new" : "";
  if (!significant(column, before + change)) return "vanished";
  const percent = (100 * significant(column, change)) / before;
  return `${percent < 0 ? "" : "+"}${percent.toFixed(1)}%`;
}

/** @param {PageData["symbols"][number]} symbol */
function placeText([, file, line]) {
  return file && line > 0 ? `${file}:${line}` : file;
}

/** @param {Box} box Of a comparison. */
function describeSides({ weights: { column }, before, value }) {
  return `before ${amountText(column, before)}, after ${amountText(column, before + value)}`;
}

/** @param {Box} root */
function describeTotals(root) {
  const { weights, value } = root;
  const { column, profile, isFiltered } = weights;
  const amount = weightText(weights, value);
  if (profile.hasBase) {
    const share = root.before ? ` (${growthText(column, root.before, value)})` : "";
    return `${column.name}: ${describeSides(root)}, change ${amount}${share}`;
  }
  const whole = weightText(weights, column.values.reduce((sum, each) => sum + each, 0));
  return `${column.name}: ${isFiltered ? `${amount} of ${whole}` : amount}`;
}

/**
 * @param {Box} box
 * @returns {string[]} Its name, its place, and lines about its weight.
 */
function describeBox(box) {
  const { weights } = box;
  const { column, profile } = weights;
  const amount = (/** @type {number} */ value) =>
    `${weightText(weights, value)} (${shareText(weights, value)})`;
  const lines = [
    box.name,
    box.symbol < 0 ? "" : placeText(profile.symbols[box.symbol]),
  ];
  if (profile.hasBase) {
    const growth = growthText(column, box.before, box.value);
    const change = `${column.name}: ${weightText(weights, box.value)} (${growth})`;
    return [...lines, change, describeSides(box), `${shareText(weights, box.value)} of the total`];
  }
  lines.push(`${column.name}: ${amount(box.value)}`);
  if (!box.leafFirst && box.symbol >= 0) lines.push(`itself: ${amount(box.ownValue)}`);
  return lines;
}

/** @param {ThinBoxes} thin */
function describeThinBoxes({ boxes, parent: { weights } }) {
  const value = boxes.reduce((sum, box) => sum + box.value, 0);
  return [
    `${GROUPED.format(boxes.length)} more, too thin to draw`,
    boxes.slice(0, 3).map((box) => box.name).join(", ") + (boxes.length > 3 ? ", …" : ""),
    `${weights.column.name}: ${weightText(weights, value)} (${shareText(weights, value)})`,
  ];
}
