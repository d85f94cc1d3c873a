/* exported Search */
"use strict";

/**
 * Names are full of brackets and bars, so a query is plain text unless a pattern is asked for.
 * Quotes ask for one whole name.
 * @param {View} view
 * @returns {((name: string) => boolean) | null} Null for a pattern that does not compile.
 */
function matcher({ search: typed, isPattern, chosen }) {
  // A pasted name often brings a space along. In a pattern, a space may be meant.
  const search = isPattern ? typed : typed.trim();
  if (!search.trim()) return (name) => name === chosen;
  if (isPattern) {
    try {
      const pattern = new RegExp(search, "i");
      return (name) => pattern.test(name);
    } catch {
      return null;
    }
  }
  if (/^".*"$/s.test(search)) return (name) => name === search.slice(1, -1) || name === search;
  const lower = search.toLowerCase();
  return (name) => name.toLowerCase().includes(lower);
}

/** The boxes that the query matches or, without a query, those of the chosen function. */
class Search {
  /**
   * @param {Box} root
   * @param {View} view
   */
  constructor(root, view) {
    const { profile, stacks, column: { values } } = root.weights;
    const test = matcher(view);
    this.root = root;
    this.isValid = Boolean(test);
    this.isActive = this.isValid && Boolean(view.search.trim() || view.chosen);
    this.titles = new Uint8Array(profile.titles.length);
    this.symbols = new Uint8Array(profile.symbols.length);
    /** @type {number[]} Those with a match. */
    this.stacks = [];
    if (test && this.isActive) {
      // A function's own title comes before those of its addresses, which match with it.
      profile.titles.forEach(({ name, symbol }, title) => {
        if (this.titles[symbol] || test(name)) this.titles[title] = this.symbols[symbol] = 1;
      });
      const { starts, frames, titleOf } = profile;
      this.stacks = stacks.filter((stack) => frames.subarray(starts[stack], starts[stack + 1])
        .some((site) => this.titles[titleOf[site]]));
    }
    this.weight = this.stacks.reduce((sum, stack) => sum + values[stack], 0);
    /** @type {Box[] | null} */
    this.knownBoxes = null;
    /** In `boxes`. */
    this.position = -1;
  }

  /** The matches that lie within no other, however thin, the heaviest first. */
  get boxes() {
    if (this.knownBoxes) return this.knownBoxes;
    const { weights, leafFirst } = this.root;
    /** @type {Map<Box, Map<number, Box>>} */
    const childrenOf = new Map();
    /** @type {Set<Box>} */
    const found = new Set();
    for (const stack of this.stacks) {
      let box = this.root;
      while (!this.titles[box.title]) {
        const children =
          childrenOf.get(box) || new Map(box.children.map((child) => [child.title, child]));
        childrenOf.set(box, children);
        const title = weights.profile.titleAt(stack, box.depth, leafFirst);
        box = /** @type {Box} */ (children.get(title));
      }
      found.add(box);
    }
    this.knownBoxes = Array.from(found).sort((a, b) => b.size - a.size || a.offset - b.offset);
    return this.knownBoxes;
  }

  /** @param {1 | -1} step */
  advance(step) {
    const count = this.boxes.length;
    if (!count) return undefined;
    this.position = (Math.max(this.position, step < 0 ? 0 : -1) + step + count) % count;
    return this.boxes[this.position];
  }
}
