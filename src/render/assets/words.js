// @ts-check
/* exported element, make, weightText, shareText, placeText, withoutPath, shorten, describeBox */
"use strict";

/** @type {Record<Column["dimension"], [number, string][]>} From the largest. */
const UNITS = {
  time: [[3600e9, "h"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]],
  size: [[2 ** 40, "TB"], [2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "kB"], [1, "B"]],
  count: [],
};
const NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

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
 * @param {Column} column
 * @param {number} value
 */
function amountText(column, value) {
  const amount = value * column.scale;
  const units = UNITS[column.dimension];
  const [size, unit] = units.find(([least]) => Math.abs(amount) >= least) || [1, ""];
  return NUMBER.format(amount / size) + unit;
}

/**
 * @param {Weights} weights
 * @param {number} value
 */
function weightText(weights, value) {
  return (weights.isChange && value > 0 ? "+" : "") + amountText(weights.column, value);
}

/**
 * @param {Weights} weights
 * @param {number} value
 */
function shareText(weights, value) {
  return `${(weights.total ? (100 * value) / weights.total : 0).toFixed(2)}%`;
}

/** @param {PageData["symbols"][number]} symbol */
function placeText([, file, line]) {
  return file && line > 0 ? `${file}:${line}` : file;
}

/**
 * "http.(*conn).serve" for "net/http.(*conn).serve".
 * @param {string} name
 */
function withoutPath(name) {
  return name.replace(/^[^([< :]*\/(?=.)/, "");
}

/**
 * "std::map::find" for "std::map<int, std::vector<int> >::find".
 * @param {string} name
 */
function withoutTemplateArguments(name) {
  for (let before = ""; name !== before;) {
    before = name;
    name = name.replace(/(\w)<[^<>]*>/g, "$1");
  }
  return name;
}

/**
 * Gives up what tells least first: the path, then template arguments, then packages and classes.
 * @param {string} name
 * @param {number} room In letters.
 */
function shorten(name, room) {
  if (name.length > room) name = withoutPath(name.slice(0, 4000));
  if (name.length > room) name = withoutTemplateArguments(name);
  const scope = /^(?:[\w$/-]+|\(\*?[\w[\].]+\))(?:\.|::)(?!func\d|\d|py\b|js\b|so\b)(?=.)/;
  while (name.length > room && scope.test(name)) name = name.replace(scope, "");
  return name.length > room ? `${name.slice(0, room - 1)}…` : name;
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
    `${column.name}: ${amount(box.value)}`,
  ];
  if (profile.hasBase) {
    lines.push(`before ${amountText(column, box.loss)}, after ${amountText(column, box.gain)}`);
  } else if (!box.leafFirst && box.symbol >= 0) {
    lines.push(`itself: ${amount(box.ownValue)}`);
  }
  return lines;
}
