/* exported withoutPath, shorten, shortenIn */
"use strict";

const LONGEST_NAME = 4000;
const FEWEST_FOR_BOTH_ENDS = 7;
const NARROWEST_LETTER = 4;
/** A leading "http.", "(*conn)." or "std::", unless a closure's number or an extension follows. */
const SCOPE = /^(?:[\w$/-]+|\(\*?[\w[\].]+\))(?:\.|::)(?!func\d|\d|py\b|js\b|so\b)(?=.)/;
const RULER = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d"));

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
 * "find" for "find(int) const", and for "find (tree.py:12)".
 * @param {string} name
 */
function withoutParameters(name) {
  return name.replace(/(\S) ?\((?:[^()]|\([^()]*\))*\)(?: const)?$/, "$1");
}

/**
 * As much of both ends as fits, and more of the last. A few letters read better from the start.
 * @param {string} name
 * @param {(text: string) => boolean} fits
 */
function withoutMiddle(name, fits) {
  const letters = Array.from(name);
  const keep = (/** @type {number} */ count) => {
    const head = count < FEWEST_FOR_BOTH_ENDS ? count : Math.floor(count / 3);
    return [...letters.slice(0, head), "…", ...letters.slice(letters.length - count + head)]
      .join("");
  };
  let most = 0;
  for (let step = 512; step >= 1; step /= 2) {
    if (most + step < letters.length && fits(keep(most + step))) most += step;
  }
  return keep(most);
}

/**
 * Gives up what tells least first: the path, template arguments, parameters, packages and classes,
 * then the middle. names.c does the same for the SVG.
 * @param {string} name
 * @param {number} width In pixels.
 * @param {CanvasRenderingContext2D} context Has the font.
 */
function shorten(name, width, context) {
  const fits = (/** @type {string} */ text) =>
    text.length * NARROWEST_LETTER <= width && context.measureText(text).width <= width;
  name = name.slice(0, LONGEST_NAME);
  for (const cut of [withoutPath, withoutTemplateArguments, withoutParameters]) {
    if (fits(name)) return name;
    name = cut(name);
  }
  while (!fits(name) && SCOPE.test(name)) name = name.replace(SCOPE, "");
  return fits(name) ? name : withoutMiddle(name, fits);
}

/**
 * Fits each name cell within `parent` to its width. The whole name is the cell's title.
 * @param {HTMLElement} parent
 */
function shortenIn(parent) {
  const cells = /** @type {HTMLElement[]} */ (Array.from(parent.querySelectorAll(".name")));
  if (!cells.length || !cells[0].clientWidth) return;
  const { fontSize, fontFamily, paddingLeft } = getComputedStyle(cells[0]);
  RULER.font = `${fontSize} ${fontFamily}`;
  const widths = cells.map((cell) => cell.clientWidth - 2 * parseFloat(paddingLeft) - 1);
  cells.forEach((cell, at) => (cell.textContent = shorten(cell.title, widths[at], RULER)));
}
