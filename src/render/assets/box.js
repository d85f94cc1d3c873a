/* exported Box, ThinBoxes */
"use strict";

/** A box of the flame graph. Its children are worked out when it is first wide enough to show. */
class Box {
  /**
   * @param {Weights} weights
   * @param {boolean} leafFirst
   * @param {Box | null} parent
   * @param {number} title In the profile's titles; -1 for the root.
   * @param {number[]} stacks Those that pass through it.
   */
  constructor(weights, leafFirst, parent, title, stacks) {
    this.weights = weights;
    this.leafFirst = leafFirst;
    this.parent = parent;
    this.title = title;
    this.symbol = title < 0 ? -1 : weights.profile.titles[title].symbol;
    this.name = title < 0 ? "all" : weights.profile.titles[title].name;
    this.stacks = stacks;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.gain = 0;
    this.loss = 0;
    /** Its weight in the base of a comparison. */
    this.before = 0;
    for (const stack of stacks) {
      const value = weights.column.values[stack];
      if (value < 0) this.loss -= value;
      else this.gain += value;
      if (weights.profile.isBase[stack]) this.before -= value;
    }
    this.value = this.gain - this.loss;
    /** Both sides of a comparison take up room, so that what is gone still shows. */
    this.size = this.gain + this.loss;
    /** Where it starts, in the unit of `size`. */
    this.offset = 0;
    /** @type {Box[] | null} */
    this.knownChildren = null;
  }

  /** The names that lead from the root to it. */
  get path() {
    const names = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) names.push(box.name);
    return names.reverse();
  }

  /** @param {string[]} path Followed as far as it exists. */
  descend(path) {
    let box = /** @type {Box} */ (this);
    for (const name of path) {
      const child = box.children.find((other) => other.name === name);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @returns {Box[]} The heaviest first. */
  get children() {
    if (this.knownChildren) return this.knownChildren;
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const stack of this.stacks) {
      const title = this.weights.profile.titleAt(stack, this.depth, this.leafFirst);
      const group = groups.get(title);
      if (group) group.push(stack);
      else if (title >= 0) groups.set(title, [stack]);
    }
    const children = Array.from(groups, ([title, stacks]) =>
      new Box(this.weights, this.leafFirst, this, title, stacks));
    children.sort((a, b) => b.size - a.size || a.title - b.title);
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

/** The children of a box that are each too thin to draw. A blank would read as its own weight. */
class ThinBoxes {
  /**
   * @param {Box} parent
   * @param {Box[]} boxes Its last children.
   */
  constructor(parent, boxes) {
    this.parent = parent;
    this.boxes = boxes;
    this.depth = parent.depth + 1;
    this.offset = boxes[0].offset;
    this.size = boxes.reduce((sum, box) => sum + box.size, 0);
  }
}
