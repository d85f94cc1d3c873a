// Makes profiles of what node.cjs saved, after the command has ended. It writes them in V8's
// formats, and prints each Node process: its id, and 1 if it is in the profile or 0 if left out.
/* eslint-env node, es2020 */
'use strict';

const fs = require('fs');
const path = require('path');
const { originalFrame } = require('./node_origins.cjs');
const { weigh } = require('./node_weights.cjs');

const [period, endTime] = process.argv.slice(2).map(Number);
const inFolder = (/** @type {string} */ name) => path.join(__dirname, name);
const named = (/** @type {string} */ functionName) =>
  ({ functionName, url: '', lineNumber: -1, columnNumber: -1 });
const isOurs = (/** @type {Frame} */ { url }) => url.includes(`${path.basename(__dirname)}/node`);

/** The call tree of all threads.
 * @typedef {{id: number, parent: number, callFrame: Frame, micros: number}} Call
 * @type {Map<string, Call>} */
const calls = new Map();

/** @param {number} parent 0 for none. @param {Frame} callFrame */
function callOf(parent, callFrame) {
  const { lineNumber, columnNumber, functionName, url } = callFrame;
  const key = `${parent} ${lineNumber} ${columnNumber} ${functionName} ${url}`;
  const call = calls.get(key) ?? { id: calls.size + 1, parent, callFrame, micros: 0 };
  calls.set(key, call);
  return call;
}

const root = callOf(0, named('(root)'));

/** @param {string} name @param {number} micros */
function charge(name, micros) {
  callOf(root.id, named(name)).micros += Math.max(micros, 0);
}

/** Reads the rows of record_node.c, by process and thread. */
function readClocks() {
  const FIELDS = 7;
  const bytes = fs.readFileSync(inFolder('clocks'));
  const numbers = new Float64Array(bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / 8));
  /** @type {Map<number, Map<number, Reading[]>>} */
  const processes = new Map();
  for (let at = 0; at + FIELDS <= numbers.length; at += FIELDS) {
    const [id, thread, time, cpu, waits, isWaiting, isProfiler] = numbers.subarray(at, at + FIELDS);
    const threads = processes.get(id) ?? new Map();
    const readings = threads.get(thread) ?? [];
    readings.push({ time, cpu, waits, isWaiting, isProfiler });
    processes.set(id, threads.set(thread, readings));
  }
  return processes;
}

/** A thread that was killed may have left half a line.
 * @param {string} name @returns {Generator<Entry>} */
function* entriesOf(name) {
  const bytes = fs.readFileSync(inFolder(name));
  for (let start = 0, end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) {
    yield JSON.parse(bytes.toString('utf8', start, end));
  }
}

/** @param {Part} part @param {Reading[]} readings @param {(frame: Frame) => Frame} translate */
function addPart(part, readings, translate) {
  const { nodes } = part.profile;
  const ignored = nodes.filter(({ callFrame }) => callFrame.functionName === '(idle)');
  const weights = weigh(part, readings, new Set(ignored.map(({ id }) => id)));
  // V8 lists a node before its children.
  /** @type {Map<number, Call>} */
  const parents = new Map();
  for (const { id, callFrame, children } of nodes) {
    const parent = parents.get(id);
    const call = parent && !isOurs(callFrame) ? callOf(parent.id, translate(callFrame)) :
      parent ?? root;
    if (call === root) charge('(profiler)', weights.get(id) ?? 0);
    else call.micros += weights.get(id) ?? 0;
    for (const child of children ?? []) parents.set(child, call);
  }
}

/** @param {string} name @param {Start} start @param {(frame: Frame) => Frame} translate */
function writeHeap(name, start, translate) {
  const head = JSON.parse(fs.readFileSync(inFolder(`${name}.heap`), 'utf8'));
  const nodes = [head];
  for (const node of nodes) {
    node.callFrame = isOurs(node.callFrame) ? root.callFrame : translate(node.callFrame);
    nodes.push(...node.children);
  }
  const kind = start.keepsCollected ? 'allocated' : 'live';
  fs.writeFileSync(inFolder(`${name}.${kind}`), JSON.stringify({ head }));
}

/** @param {{name: string, start: Start}} thread @param {Reading[]} readings */
function addThread({ name, start }, readings) {
  /** @type {Record<string, string>} */
  const maps = {};
  const translate = (/** @type {Frame} */ frame) => originalFrame(frame, maps[frame.url]);
  let next = 0;
  let cpu = start.cpu;
  charge('(start-up)', cpu);
  for (const { part, maps: newMaps } of entriesOf(name)) {
    Object.assign(maps, newMaps);
    // The kernel's count of a process that outlives the command stops at the command's end.
    if (!part || part.last.time > endTime) continue;
    while (readings[next]?.time <= part.first.time) next++;
    const first = next;
    while (readings[next]?.time < part.last.time) next++;
    charge('(profiler)', part.first.cpu - cpu);
    addPart(part, readings.slice(first, next), translate);
    cpu = part.last.cpu;
  }
  if (fs.existsSync(inFolder(`${name}.heap`))) writeHeap(name, start, translate);
}

/** V8's threads start before any script does, and libuv's only when they are needed.
 * @param {Reading} last @param {boolean} isEarly */
function addHelperThread({ cpu, isProfiler }, isEarly) {
  const name = isEarly ? '(compiler and collector threads)' : '(libuv pool and other threads)';
  charge(isProfiler ? '(profiler)' : name, cpu);
}

function writeCpu() {
  const samples = [];
  const timeDeltas = [];
  for (const { id, micros } of calls.values()) {
    const count = micros >= 1 ? Math.max(Math.round(micros / period), 1) : 0;
    for (let i = 0; i < count; i++) {
      samples.push(id);
      timeDeltas.push(micros / count);
    }
  }
  const profile = { nodes: [...calls.values()], samples, timeDeltas };
  if (samples.length) fs.writeFileSync(inFolder('all.cpu'), JSON.stringify(profile));
}

function listThreads() {
  return fs.readdirSync(__dirname).filter((name) => /^thread-\d+-\d+$/.test(name))
    .flatMap((name) => {
      const [, owner, id] = name.split('-').map(Number);
      const start = entriesOf(name).next().value?.start;
      return start?.time <= endTime ? [{ name, owner, id, start }] : [];
    });
}

const clocks = readClocks();
const threads = listThreads();
const mainThreads = threads.filter(({ start }) => start.earlyThreads.length);
const hasProgram = mainThreads.some(({ start }) => !start.isLauncher);
for (const { owner, start } of mainThreads) {
  const isLeftOut = start.isLauncher && hasProgram;
  console.log(`${owner} ${isLeftOut ? 0 : 1}`);
  if (isLeftOut) continue;
  const readings = clocks.get(owner) ?? new Map();
  for (const thread of threads.filter((other) => other.owner === owner)) {
    addThread(thread, readings.get(thread.id) ?? []);
    readings.delete(thread.id);
  }
  for (const [id, all] of readings) addHelperThread(all.pop(), start.earlyThreads.includes(id));
}
writeCpu();
