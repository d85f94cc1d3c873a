/* global BASE_KEY, SCOPE_KEY, element, make, weightText */
/* exported LabelFilter */
"use strict";

const MOST_KEYS = 50;
const MOST_VALUES = 1000;

/**
 * @param {Weights} weights
 * @returns {Map<string, Map<string, number>>} The column's weight by key and value, unfiltered.
 */
function weighLabels({ profile, column }) {
  /** @type {Map<number, number>} */
  const bySet = new Map();
  column.values.forEach((value, stack) => {
    const set = profile.labelSetOf[stack];
    if (value) bySet.set(set, (bySet.get(set) || 0) + value);
  });
  const keys = new Map();
  for (const [set, weight] of bySet) {
    for (const [key, value] of profile.labelSets[set]) {
      const values = keys.get(key) || new Map();
      keys.set(key, values.set(value, (values.get(value) || 0) + weight));
    }
  }
  keys.delete(BASE_KEY);
  keys.delete(SCOPE_KEY);
  return keys;
}

/** A menu of the samples' labels, and a button to remove each one that is chosen. */
class LabelFilter {
  /** @param {(labels: Label[]) => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.menu = /** @type {HTMLSelectElement} */ (element("labels"));
    /** @type {Label[]} */
    this.chosen = [];
    // A closed menu reports a change for each value that a key passes, so there only Enter adds.
    let isInKey = false;
    const onKey = (/** @type {KeyboardEvent} */ event) => {
      isInKey = true;
      setTimeout(() => (isInKey = false));
      if (event.key === "Enter" && this.menu.value) {
        event.preventDefault();
        this.add();
      }
    };
    this.menu.addEventListener("keydown", onKey);
    this.menu.addEventListener("keypress", onKey);
    this.menu.addEventListener("change", () => {
      if (!isInKey && this.menu.value) this.add();
    });
    // A value that was passed but not added must not look like a filter.
    for (const type of ["blur", "pointerdown"]) {
      this.menu.addEventListener(type, (event) => {
        if (event.target === this.menu) this.menu.value = "";
      });
    }
  }

  add() {
    this.onChange([...this.chosen, JSON.parse(this.menu.value)]);
  }

  /**
   * @param {Weights} weights
   * @param {string} key
   * @param {Map<string, number>} values
   */
  makeGroup(weights, key, values) {
    const group = Object.assign(document.createElement("optgroup"), { label: key.slice(0, 80) });
    const heaviest = Array.from(values).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
    for (const [value, weight] of heaviest.slice(0, MOST_VALUES)) {
      const text = `${value.slice(0, 80)} (${weightText(weights, weight)})`;
      const option = new Option(text, JSON.stringify([key, value]));
      option.disabled = this.chosen.some((label) => label[0] === key && label[1] === value);
      group.append(option);
    }
    if (values.size > MOST_VALUES) {
      const rest = new Option(`${values.size - MOST_VALUES} more: use -tagfocus`, "");
      group.append(Object.assign(rest, { disabled: true }));
    }
    return group;
  }

  /** @param {Label} label */
  makeButton(label) {
    const button = make("button", `${label[0]}: ${label[1].slice(0, 80)} ×`);
    button.title = "Remove this filter";
    button.setAttribute("aria-pressed", "true");
    button.addEventListener("click", () => {
      this.onChange(this.chosen.filter((other) => other !== label));
      this.menu.focus();
    });
    return button;
  }

  /**
   * @param {Weights} weights
   * @param {Label[]} chosen
   */
  show(weights, chosen) {
    this.chosen = chosen;
    const keys = Array.from(weighLabels(weights)).slice(0, MOST_KEYS);
    this.menu.hidden = !keys.length;
    this.menu.replaceChildren(new Option("Filter by label…", ""),
      ...keys.map(([key, values]) => this.makeGroup(weights, key, values)));
    element("chosen-labels").replaceChildren(...chosen.map((label) => this.makeButton(label)));
  }
}
