/* global SCOPE_KEY, element, listenToRows, make, makeRow, nameCell, shortenIn */
/* exported VerdictTable, sectionColumns */
"use strict";

/**
 * @typedef {object} Table One table of `compare`, in the words that the terminal shows.
 * @property {string} heading
 * @property {{cells: string[], name: string, suffix: string, fails: boolean}[]} rows The totals,
 *   whose `name` is empty, and then the functions.
 * @property {string} remarks
 */

/**
 * @typedef {object} Drawing How the stacks of one table are found and scaled.
 * @property {string} name
 * @property {string | null} package
 * @property {number} owner The table whose stacks these are: itself, or the sum that it is part of.
 * @property {string} stacks What their label SCOPE_KEY starts with.
 * @property {number} column
 * @property {[before: number, after: number]} factors
 * @property {number} total The larger side's.
 * @property {Column["dimension"]} dimension
 */

/**
 * @typedef {object} Verdict What compare/difference.c writes.
 * @property {string} conclusion
 * @property {number} worst
 * @property {Table[]} tables
 * @property {Drawing[]} drawings By table.
 */

/**
 * A column for each table. Its values keep their fractions, and are worked out when it is shown.
 * @param {Verdict} verdict
 * @param {Profile} profile
 * @param {Column[]} unscaled
 * @returns {Column[]}
 */
function sectionColumns({ drawings, tables }, profile, unscaled) {
  const sections = profile.labelSets.map((set) => set.find(([key]) => key === SCOPE_KEY)?.[1]);
  const counts = new Map();
  for (const { name } of drawings) counts.set(name, (counts.get(name) || 0) + 1);
  return drawings.map((drawing, index) => {
    const { stacks, column, factors, total, dimension } = drawing;
    const needsPackage = drawing.package && counts.get(drawing.name) > 1;
    const name = needsPackage ? `${drawing.name} in ${drawing.package}` : drawing.name;
    const { rows } = tables[index];
    const { cells } = rows.find((row) => row.fails && !row.name) || rows[0];
    /** @type {number[] | undefined} */
    let known;
    return {
      name,
      caption: `${name}: ${cells[2] || cells[3]}, ${cells[4]}`,
      dimension,
      scale: 1,
      resolution: total * 1e-9,
      get values() {
        known = known || unscaled[column].values.map((value, stack) => {
          const isShown = sections[profile.labelSetOf[stack]]?.startsWith(stacks);
          return isShown ? value * factors[profile.isBase[stack] ? 0 : 1] : 0;
        });
        return known;
      },
    };
  });
}

/** The table that `compare` printed for the chosen benchmark. */
class VerdictTable {
  /**
   * @param {Verdict} verdict
   * @param {Profile} profile
   * @param {(symbol: number) => void} onChoose
   */
  constructor(verdict, profile, onChoose) {
    this.verdict = verdict;
    this.symbols = new Map(profile.symbols.map(([name], symbol) => [name, symbol]));
    this.body = element("verdict-rows");
    element("verdict").hidden = false;
    element("conclusion").textContent = verdict.conclusion;
    listenToRows(this.body, onChoose);
    new ResizeObserver(() => shortenIn(this.body)).observe(element("verdict"));
  }

  /** @param {Table["rows"][number]} row */
  verdictRow({ cells, name, suffix, fails }) {
    const figures = cells.map((text) => make("td", text));
    const row = makeRow([...figures, nameCell(name + suffix)], this.symbols.get(name));
    return Object.assign(row, { className: fails ? "fails" : "" });
  }

  /** @param {number} index A part of a sum has no functions, so the sum follows it. */
  show(index) {
    const { tables, drawings } = this.verdict;
    const note = (/** @type {string} */ text) =>
      (text ? [makeRow([Object.assign(make("td", text, "note"), { colSpan: 6 })])] : []);
    element("verdict-heading").textContent = tables[index].heading;
    this.body.replaceChildren(...[...new Set([index, drawings[index].owner])].flatMap((each) => [
      ...note(each === index ? "" : tables[each].heading),
      ...tables[each].rows.map((row) => this.verdictRow(row)),
      ...note(tables[each].remarks)]));
    shortenIn(this.body);
  }
}
