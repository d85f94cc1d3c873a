/* exported BASE_KEY, SCOPE_KEY, Profile, Weights */
"use strict";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {"time" | "size" | "count"} dimension
 * @property {number} scale In nanoseconds or bytes.
 * @property {number[]} values By stack.
 * @property {number} [resolution] If the values have fractions: what is less is a rounding error.
 * @property {string} [caption] For the menu, if that says more than the name.
 */

/**
 * @typedef {object} PageData What page_data.c writes. Files, keys and values are ids in `texts`.
 * @property {number} column
 * @property {[name: string, file: string, line: number][]} symbols The functions, sorted by name.
 * @property {[symbol: number, file: number, line: number, address?: string][]} sites
 * @property {number} stackCount
 * @property {number} frameCount
 * @property {number[]} stacks Their frames are sites.
 * @property {[key: number, valueOrUnit: number, number?: string][][]} labelSets
 * @property {number[]} labelSetOf By stack.
 * @property {Record<number, string>} texts
 * @property {Column[]} columns
 */

/** @typedef {[key: string, value: string]} Label */

const BASE_KEY = "pprof::base";
const SCOPE_KEY = "pprof::scope";

/** The stacks, which every column shares. */
class Profile {
  /** @param {PageData} data */
  constructor(data) {
    const { symbols, sites, texts } = data;
    this.symbols = symbols;
    this.sites = sites;
    this.texts = texts;
    this.symbolOf = Uint32Array.from(sites, ([symbol]) => symbol);
    /** What boxes are called: each function, then each bare address, with its symbol. */
    this.titles = symbols.map(([name], symbol) => ({ name, symbol }));
    this.titleOf = Uint32Array.from(sites, ([symbol, , , address]) => {
      if (!address) return symbol;
      const [name, file] = symbols[symbol];
      return this.titles.push({ name: file ? `${address} ${name}` : address, symbol }) - 1;
    });
    /** @type {Label[][]} */
    this.labelSets = data.labelSets.map((set) => set.map(([key, text, number]) =>
      [texts[key], number ? `${number} ${texts[text]}`.trim() : texts[text]]));
    this.labelSetOf = data.labelSetOf;
    const isBaseSet = this.labelSets.map((set) => set.some(([key]) => key === BASE_KEY));
    this.isBase = data.labelSetOf.map((set) => isBaseSet[set]);
    this.hasBase = this.isBase.includes(true);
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
   * The title that is `level` calls away from one end of a stack, or -1 beyond the other end.
   * @param {number} stack
   * @param {number} level
   * @param {boolean} leafFirst
   */
  titleAt(stack, level, leafFirst) {
    const start = this.starts[stack];
    const end = this.starts[stack + 1];
    if (level >= end - start) return -1;
    return this.titleOf[this.frames[leafFirst ? end - 1 - level : start + level]];
  }

  /**
   * The stacks that have, for each key among `labels`, one of the values given for it.
   * @param {Label[]} labels
   */
  stacksWith(labels) {
    const passes = this.labelSets.map((set) => labels.every(([wanted]) => set.some(([key, value]) =>
      key === wanted && labels.some((label) => label[0] === key && label[1] === value))));
    return Array.from(this.labelSetOf.keys()).filter((stack) => passes[this.labelSetOf[stack]]);
  }

  /**
   * Flat and cumulative weights by function. Recursion counts once.
   * @param {number[]} stacks
   * @param {number[]} values By stack.
   */
  weigh(stacks, values) {
    const { starts, frames, symbolOf } = this;
    const flat = new Float64Array(this.symbols.length);
    const cumulative = new Float64Array(this.symbols.length);
    const countedIn = new Int32Array(this.symbols.length).fill(-1);
    for (const stack of stacks) {
      const end = starts[stack + 1];
      for (let at = starts[stack]; at < end; at++) {
        const symbol = symbolOf[frames[at]];
        if (countedIn[symbol] !== stack) cumulative[symbol] += values[stack];
        countedIn[symbol] = stack;
      }
      if (end > starts[stack]) flat[symbolOf[frames[end - 1]]] += values[stack];
    }
    return { flat, cumulative };
  }
}

/** One column's totals, over the samples that pass the label filter. */
class Weights {
  /**
   * @param {Profile} profile
   * @param {Column} column
   * @param {Label[]} labels
   */
  constructor(profile, column, labels) {
    const { values } = column;
    this.profile = profile;
    this.column = column;
    this.isFiltered = labels.length > 0;
    /** Those that have any weight. */
    this.stacks = profile.stacksWith(labels).filter((stack) => values[stack]);
    this.functions = profile.weigh(this.stacks, values);
    const base = this.stacks.filter((stack) => profile.isBase[stack]);
    /** The base's part of `functions`, and so negative. */
    this.baseFunctions = profile.weigh(base, values);
    this.isChange = profile.hasBase || values.some((value) => value < 0);
    /** What shares refer to. As in pprof, a comparison's are shares of its base. */
    this.total = (base.length ? base : this.stacks)
      .reduce((sum, stack) => sum + Math.abs(values[stack]), 0);
  }
}
