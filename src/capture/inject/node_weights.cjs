// V8 samples by the wall clock, even in a thread that waits. This weighs its samples by the CPU
// time that the thread used around each.
/* eslint-env node, es2020 */
'use strict';

// A thread that used less for each sample only woke to be sampled.
const ASLEEP_MICROS = 200;
// A reading this near to a sample tells the thread's state at that sample.
const NEAR_MICROS = 1000;

/** @typedef {{cpu: number, hasWaited: boolean, isAsleep: boolean, nodes: number[]}} Interval */
/** @typedef {{node: number, time: number}} Sample */

/** @param {Part} part @returns {Sample[]} */
function samplesOf({ first, profile }) {
  let time = profile.startTime;
  return profile.samples
    .map((node, i) => ({ node, time: (time += profile.timeDeltas[i]) }))
    .filter((sample) => sample.time > first.time);
}

/** Cuts a part at each reading.
 * @param {Part} part @param {Sample[]} samples @param {Reading[]} readings */
function intervalsOf({ first, last }, samples, readings) {
  let next = 0;
  let before = first;
  return [...readings, last].map((reading) => {
    const nodes = [];
    while (samples[next]?.time <= reading.time) nodes.push(samples[next++].node);
    // The kernel's count for a running thread lags, so it can be behind the part's own.
    const cpu = Math.max(Math.min(reading.cpu, last.cpu), before.cpu);
    const hasWaited = reading.waits !== before.waits;
    /** @type {Interval} */
    const interval = {
      cpu: cpu - before.cpu,
      hasWaited,
      isAsleep: hasWaited && Boolean(reading.isWaiting) &&
        cpu - before.cpu < ASLEEP_MICROS * Math.max(nodes.length, 1),
      nodes,
    };
    before = { ...reading, cpu };
    return interval;
  });
}

/** Finds the nodes of waits that are too short to fill an interval.
 * @param {Sample[]} samples @param {Reading[]} readings */
function placesOfShortWaits(samples, readings) {
  /** @type {Map<number, number>} */
  const votes = new Map();
  let next = 0;
  for (const { node, time } of samples) {
    while (readings[next]?.time < time - NEAR_MICROS) next++;
    if (readings[next]?.time < time + NEAR_MICROS) {
      votes.set(node, (votes.get(node) ?? 0) + (readings[next].isWaiting ? 1 : -1));
    }
  }
  return [...votes].filter(([, lead]) => lead >= 2).map(([node]) => node);
}

/** Gives the microseconds of each node, which total at most what the thread used in the part. Time
 * that finds no running sample goes to the next one, or at the end to the last.
 * @param {Part} part @param {Reading[]} readings Those within the part.
 * @param {Set<number>} ignored The nodes that take no time. */
exports.weigh = (part, readings, ignored) => {
  const samples = samplesOf(part);
  const intervals = intervalsOf(part, samples, readings);
  // Where work and a wait share an interval, the sample's place tells which of them it hit.
  const waitingPlaces = new Set([...placesOfShortWaits(samples, readings),
    ...intervals.flatMap(({ isAsleep, nodes }) => isAsleep ? nodes : [])]);
  /** @type {Map<number, number>} */
  const weights = new Map();
  /** @type {number[]} */
  let takers = [];
  let uncharged = 0;
  const charge = () => {
    for (const node of takers) {
      weights.set(node, (weights.get(node) ?? 0) + uncharged / takers.length);
    }
    uncharged = 0;
  };
  for (const { cpu, hasWaited, isAsleep, nodes } of intervals) {
    const running = nodes.filter((node) =>
      !ignored.has(node) && !(hasWaited && waitingPlaces.has(node)));
    uncharged += isAsleep ? 0 : cpu;
    if (running.length) {
      takers = running;
      charge();
    }
  }
  charge();
  return weights;
};
