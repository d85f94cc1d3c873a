/* global ThinBoxes, element, shorten, withoutPath */
/* exported Flame */
"use strict";

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.6;
const NOTICEABLE_BOX = 3;
const NARROWEST_NAMED_BOX = 29;
const READABLE_BOX = 80;
const HUES = [28, 40, 14, 52, 92, 160, 205, 262, 338, 184];

/**
 * One hue for a package, and a shade of it for each function.
 * @param {string} name
 * @param {boolean} dark
 */
function packageColor(name, dark) {
  const hash = (/** @type {string} */ text) =>
    Array.from(text).reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) >>> 0, 0);
  const short = withoutPath(name).slice(0, 200);
  const family = short.startsWith("0x") ? short.replace(/^\S+/, "") : short.split(/[.:_ (]/, 1)[0];
  const hue = HUES[hash(family) % HUES.length];
  const shade = hash(short) % 7;
  const isWarm = hue < 60;
  return dark
    ? `hsl(${hue} ${isWarm ? 48 : 32}% ${29 + shade}%)`
    : `hsl(${hue} ${isWarm ? 86 : 52}% ${73 + shade}%)`;
}

/**
 * @param {Box} box
 * @param {boolean} dark
 */
function changeColor(box, dark) {
  const strength = Math.sqrt(Math.abs(box.value) / Math.max(box.gain, box.loss));
  const lightness = dark ? 26 + 14 * strength : 88 - 20 * strength;
  return `hsl(${box.value > 0 ? 4 : 214} ${(dark ? 62 : 85) * strength}% ${lightness}%)`;
}

/** Draws the boxes. The canvas is as large as the window shows, however deep the stacks are. */
class Flame {
  /** @param {Box} root */
  constructor(root) {
    this.scroller = element("graph");
    this.canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    /** The box that takes the full width. */
    this.focus = root;
    /** @type {Box | null} */
    this.selected = null;
    /** @type {Uint8Array | null} By title, during a search. */
    this.matches = null;
    /** The symbol whose row is chosen, or -1. */
    this.chosen = -1;
    this.dark = false;
    /** @type {Box[][]} Those wide enough to show, by depth and from the left. */
    this.rows = [];
    /** @type {ThinBoxes[][]} The others, by depth. */
    this.thinRows = [];
    this.width = 0;
  }

  layOut() {
    this.width = this.scroller.clientWidth;
    this.rows = [];
    for (let box = this.focus.parent; box; box = box.parent) this.rows.push([box]);
    this.rows.reverse();
    const least = (this.focus.size * NARROWEST_BOX) / Math.max(this.width, 1);
    this.thinRows = [];
    for (let row = this.focus.size ? [this.focus] : []; row.length;) {
      this.rows.push(row);
      this.thinRows[this.rows.length] = row.flatMap((box) => {
        const thin = box.children.filter((child) => child.size < least);
        return thin.length ? [new ThinBoxes(box, thin)] : [];
      });
      row = row.flatMap((box) => box.children.filter((child) => child.size >= least));
    }
    if (this.thinRows[this.rows.length]?.length) this.rows.push([]);
    element("extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  /**
   * @param {Box | ThinBoxes} box
   * @returns {[left: number, width: number]}
   */
  span(box) {
    if (box.depth < this.focus.depth) return [0, this.width];
    const scale = this.width / this.focus.size;
    return [(box.offset - this.focus.offset) * scale, box.size * scale];
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const depth = Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    return [...(this.rows[depth] || []), ...(this.thinRows[depth] || [])].find((box) => {
      const [left, width] = this.span(box);
      return event.offsetX >= left && event.offsetX < left + width;
    });
  }

  /**
   * The box's outermost caller that, at the full width, leaves it wide enough to read.
   * @param {Box} box
   */
  focusFor(box) {
    let focus = box;
    while (focus.parent && (box.size / focus.parent.size) * this.width >= READABLE_BOX) {
      focus = focus.parent;
    }
    return focus;
  }

  /** @param {Box} box */
  below(box) {
    return this.rows[box.depth + 1]?.find((other) => other.parent === box);
  }

  /**
   * @param {Box} box
   * @param {number} step
   */
  beside(box, step) {
    const row = this.rows[box.depth] || [];
    return row[row.indexOf(box) + step];
  }

  /** @param {Box} box */
  reveal(box) {
    const top = box.depth * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.scroller;
    if (top < scrollTop || top + 3 * ROW_HEIGHT > scrollTop + clientHeight) {
      this.scroller.scrollTop = top - clientHeight / 4;
    }
  }

  /**
   * Scrolls to the widest box that passes `test`, unless one is in sight already.
   * @param {(box: Box) => boolean} test
   * @returns {boolean} False if, at this zoom, none is wide enough to notice.
   */
  revealAny(test) {
    const { scrollTop, clientHeight } = this.scroller;
    const boxes = this.rows.flat()
      .filter((box) => test(box) && this.span(box)[1] >= NOTICEABLE_BOX);
    const isInSight = (/** @type {Box} */ { depth }) =>
      depth * ROW_HEIGHT >= scrollTop && (depth + 1) * ROW_HEIGHT <= scrollTop + clientHeight;
    if (boxes.length && !boxes.some(isInSight)) {
      this.reveal(boxes.reduce((widest, box) => (box.size > widest.size ? box : widest)));
    }
    return boxes.length > 0;
  }

  draw() {
    const { canvas, context } = this;
    const { scrollTop, clientHeight } = this.scroller;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(clientHeight * devicePixelRatio);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${clientHeight}px`;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11.5px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
    context.textBaseline = "middle";
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT), 0);
    for (let depth = first; depth <= first + Math.ceil(clientHeight / ROW_HEIGHT); depth++) {
      const top = depth * ROW_HEIGHT - scrollTop;
      for (const thin of this.thinRows[depth] || []) this.drawThinBoxes(thin, top);
      for (const box of this.rows[depth] || []) this.drawBox(box, top);
    }
    if (!this.rows.length) {
      context.fillStyle = "#888";
      context.fillText("No samples to show.", 0, ROW_HEIGHT);
    }
  }

  /**
   * @param {ThinBoxes} thin
   * @param {number} top
   */
  drawThinBoxes(thin, top) {
    const { context } = this;
    const [left, width] = this.span(thin);
    const words = `${thin.boxes.length} more`;
    const hasWords = context.measureText(words).width + 8 <= width;
    context.globalAlpha = this.matches ? 0.5 : 1;
    context.fillStyle = this.dark ? "#30353f" : "#e2e5ea";
    context.fillRect(left, top, width, ROW_HEIGHT - 1);
    context.fillStyle = this.dark ? "#4a5160" : "#bcc2cc";
    for (let x = hasWords ? context.measureText(words).width + 8 : 0; x < width; x += 3) {
      context.fillRect(left + x, top, Math.min(1, width - x), ROW_HEIGHT - 1);
    }
    context.fillStyle = this.dark ? "#c4cad4" : "#444b55";
    if (hasWords) context.fillText(words, left + 4, top + ROW_HEIGHT / 2);
  }

  /** @param {Box} box */
  color(box) {
    const isChosen = box.symbol >= 0 && box.symbol === this.chosen;
    const isDimmed = this.matches && !this.matches[box.title] && !isChosen;
    if (isDimmed) return this.dark ? "#262a32" : "#eceef1";
    if (box.weights.isChange) return changeColor(box, this.dark);
    if (isChosen) return this.dark ? "#2f66b8" : "#8fbcff";
    if (this.matches) return this.dark ? "#9a3fa8" : "#e79bf0";
    if (box.symbol < 0) return this.dark ? "#3a404c" : "#d9dde3";
    return packageColor(box.name, this.dark);
  }

  /**
   * @param {Box} box
   * @param {number} top
   */
  drawBox(box, top) {
    const { context } = this;
    const [left, width] = this.span(box);
    const ink = this.dark ? "#f2f3f5" : "#1c1f24";
    context.globalAlpha = box.depth < this.focus.depth ? 0.5 : 1;
    context.fillStyle = this.color(box);
    context.fillRect(left, top, width > 2.5 ? width - 1 : width, ROW_HEIGHT - 1);
    if (width >= NARROWEST_NAMED_BOX) {
      context.fillStyle = ink;
      context.fillText(shorten(box.name, width - 8, context), left + 4, top + ROW_HEIGHT / 2);
    }
    // In a comparison the colour is taken, so the chosen function gets an outline.
    const isMarked = box.weights.isChange && box.symbol >= 0 && box.symbol === this.chosen;
    if (box === this.selected || isMarked) {
      context.globalAlpha = 1;
      context.strokeStyle = ink;
      context.lineWidth = box === this.selected ? 2 : 1;
      context.strokeRect(left + 1, top + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3);
    }
  }
}
