// @ts-check
/* exported Profile, Weights, Box */
"use strict";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {"time" | "size" | "count"} dimension
 * @property {number} scale In nanoseconds or bytes.
 * @property {number[]} values By stack.
 */

/**
 * @typedef {object} PageData What page.c writes.
 * @property {number} column
 * @property {boolean} hasBase
 * @property {[name: string, file: string, line: number][]} symbols Sorted by name.
 * @property {number} stackCount
 * @property {number} frameCount
 * @property {number[]} stacks
 * @property {Column[]} columns
 */

/** The stacks, which every column shares. */
class Profile {
  /** @param {PageData} data */
  constructor(data) {
    this.symbols = data.symbols;
    this.hasBase = data.hasBase;
    /** Stack `i` is frames[starts[i]] up to frames[starts[i + 1]], root first. */
    this.starts = new Uint32Array(data.stackCount + 1);
    this.frames = new Uint32Array(data.frameCount);
    for (let stack = 0, read = 0; stack < data.stackCount; stack++) {
      const start = this.starts[stack];
      const depth = data.stacks[read++];
      const shared = data.stacks[read++];
      if (shared) {
        this.frames.copyWithin(start, this.starts[stack - 1], this.starts[stack - 1] + shared);
      }
      for (let level = shared; level < depth; level++) {
        this.frames[start + level] = data.stacks[read++];
      }
      this.starts[stack + 1] = start + depth;
    }
  }

  /**
   * The symbol that is `level` calls away from one end of a stack, or -1 beyond the other end.
   * @param {number} stack
   * @param {number} level
   * @param {boolean} leafFirst
   */
  frameAt(stack, level, leafFirst) {
    const start = this.starts[stack];
    const end = this.starts[stack + 1];
    return level < end - start ? this.frames[leafFirst ? end - 1 - level : start + level] : -1;
  }
}

/** One column's totals, by function. */
class Weights {
  /**
   * @param {Profile} profile
   * @param {Column} column
   */
  constructor(profile, column) {
    const { starts, frames, symbols } = profile;
    this.profile = profile;
    this.column = column;
    this.flat = new Float64Array(symbols.length);
    this.cumulative = new Float64Array(symbols.length);
    /** @type {number[]} Those that have any weight. */
    this.stacks = [];
    const countedIn = new Int32Array(symbols.length).fill(-1);
    let gain = 0;
    let loss = 0;
    column.values.forEach((value, stack) => {
      if (!value) return;
      this.stacks.push(stack);
      gain += Math.max(value, 0);
      loss += Math.max(-value, 0);
      const end = starts[stack + 1];
      for (let at = starts[stack]; at < end; at++) {
        if (countedIn[frames[at]] !== stack) this.cumulative[frames[at]] += value;
        countedIn[frames[at]] = stack;
      }
      if (end > starts[stack]) this.flat[frames[end - 1]] += value;
    });
    this.isChange = loss > 0 || profile.hasBase;
    /** What shares refer to. As in pprof, a comparison's are shares of its base. */
    this.total = profile.hasBase && loss ? loss : gain + loss;
  }

  /**
   * The weight of the stacks that hold any of these symbols, each stack counted once.
   * @param {Uint8Array} matches By symbol.
   */
  matched(matches) {
    const { starts, frames } = this.profile;
    let sum = 0;
    for (const stack of this.stacks) {
      let at = starts[stack];
      while (at < starts[stack + 1] && !matches[frames[at]]) at++;
      if (at < starts[stack + 1]) sum += this.column.values[stack];
    }
    return sum;
  }
}

/** A box of the flame graph. Its children are worked out when it is first wide enough to show. */
class Box {
  /**
   * @param {Weights} weights
   * @param {boolean} leafFirst
   * @param {Box | null} parent
   * @param {number} symbol -1 for the root.
   * @param {number[]} stacks Those that pass through it.
   */
  constructor(weights, leafFirst, parent, symbol, stacks) {
    this.weights = weights;
    this.leafFirst = leafFirst;
    this.parent = parent;
    this.symbol = symbol;
    this.stacks = stacks;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.gain = 0;
    this.loss = 0;
    for (const stack of stacks) {
      const value = weights.column.values[stack];
      if (value < 0) this.loss -= value;
      else this.gain += value;
    }
    /** Where it starts, in the unit of `size`. */
    this.offset = 0;
    /** @type {Box[] | null} */
    this.knownChildren = null;
  }

  /** Both sides of a comparison take up room, so that what is gone still shows. */
  get size() {
    return this.gain + this.loss;
  }

  get value() {
    return this.gain - this.loss;
  }

  get name() {
    return this.symbol < 0 ? "all" : this.weights.profile.symbols[this.symbol][0];
  }

  /** @returns {Box[]} The heaviest first. */
  get children() {
    if (this.knownChildren) return this.knownChildren;
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const stack of this.stacks) {
      const symbol = this.weights.profile.frameAt(stack, this.depth, this.leafFirst);
      const group = groups.get(symbol);
      if (group) group.push(stack);
      else if (symbol >= 0) groups.set(symbol, [stack]);
    }
    const children = Array.from(groups, ([symbol, stacks]) =>
      new Box(this.weights, this.leafFirst, this, symbol, stacks));
    children.sort((a, b) => b.size - a.size || a.symbol - b.symbol);
    let offset = this.offset;
    for (const child of children) {
      child.offset = offset;
      offset += child.size;
    }
    this.stacks = [];
    this.knownChildren = children;
    return children;
  }

  /** The weight of the stacks that end here. */
  get ownValue() {
    return this.children.reduce((rest, child) => rest - child.value, this.value);
  }
}
