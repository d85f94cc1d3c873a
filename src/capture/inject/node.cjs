// Profiles one thread of Node for `pprof-upload run`, which preloads this into every thread.
/* eslint-env node, es2020 */
'use strict';

const fs = require('fs');
const path = require('path');
const threads = require('worker_threads');

/** @typedef {{id: number, callFrame: {functionName: string}}} CallNode */
/** @typedef {{nodes: CallNode[], startTime: number, endTime: number, samples: number[],
 *             timeDeltas: number[]}} Profile */
/** @typedef {{time: number, ticks: number, isBlocked?: boolean}} Reading Of a thread's CPU time. */

const MICROS_PER_TICK = 10000;
const SAVE_MILLISECONDS = 1000;
const WORKER_PATIENCE_MILLISECONDS = 2000;
const FINISH = 'pprof-upload.finish';
const LAUNCHERS = /^(npm|npx|yarn|pnpm|pnpx|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;

// Tests replace these with mocks.
const { readFileSync, renameSync, rmSync, writeFileSync } = fs;
const { setTimeout } = require('timers');
const steadyNanos = process.hrtime.bigint;
const now = () => Number(steadyNanos() / 1000n);

const thread = path.basename(fs.readlinkSync('/proc/thread-self'));
const clockLog = path.join(__dirname, 'clocks', thread);
const role = LAUNCHERS.test(path.basename(process.argv[1] || '')) ? 'launcher' : 'program';
const stem = path.join(__dirname, `${role}-${thread}-${now()}`);
const wantsHeap = Boolean(process.env.PPU_RUN_HEAP);
const session = new (require('inspector').Session)();

/** Within one thread the inspector answers at once.
 * @param {string} method @param {object} [parameters] @returns {any} */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (/** @type {unknown} */ _, /** @type {unknown} */ result) => {
    answer = result;
  });
  return answer;
}

/** @returns {Reading} */
function readClock() {
  const stat = readFileSync('/proc/thread-self/stat', 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')')).split(' ');
  return { time: now(), ticks: Number(fields[12]) + Number(fields[13]) };
}

/** What pprof-upload has logged since the last call. @returns {Reading[]} */
function takeReadings() {
  const lines = readFileSync(clockLog, 'latin1').split('\n').slice(0, -1);
  writeFileSync(clockLog, '');
  const rows = lines.map((line) => line.split(' ').map(Number));
  return rows.map(([time, ticks, blocked]) => ({ time, ticks, isBlocked: Boolean(blocked) }));
}

/** The clock is too coarse to tell work from a short wait beside it, but the nearest state does.
 * @template {{time: number}} Sample
 * @param {Sample[]} samples @param {Reading[]} readings */
function withoutBlocked(samples, readings) {
  let at = 0;
  return samples.filter(({ time }) => {
    while (readings[at + 1] && readings[at + 1].time - time < time - readings[at].time) at++;
    return !readings[at].isBlocked;
  });
}

/** Shares the CPU time between two readings among the samples between them that were running, and
 * makes each share its sample's time delta. Returns the ticks that found no sample.
 * @param {Profile} profile @param {number} ticks @param {Reading[]} readings */
function weighByCpuTime(profile, ticks, readings) {
  const idle = profile.nodes.find((node) => node.callFrame.functionName === '(idle)');
  let time = profile.startTime;
  const active = profile.samples
    .map((node, i) => ({ node, time: (time += profile.timeDeltas[i]) }))
    .filter(({ node }) => !idle || node !== idle.id);
  const busy = withoutBlocked(active, readings);
  // A first delta above zero could be taken for start-up, and be cut.
  profile.samples = [profile.nodes[0].id];
  profile.timeDeltas = [0];
  let next = 0;
  for (const reading of readings) {
    const first = next;
    while (next < busy.length && busy[next].time <= reading.time) next++;
    if (next === first || reading.ticks <= ticks) continue;
    for (const { node } of busy.slice(first, next)) {
      profile.samples.push(node);
      profile.timeDeltas.push(((reading.ticks - ticks) * MICROS_PER_TICK) / (next - first));
    }
    ticks = reading.ticks;
  }
  return ticks;
}

/** @param {string} name @param {object} profile */
function write(name, profile) {
  writeFileSync(stem, JSON.stringify(profile));
  renameSync(stem, name);
}

let chargedTicks = 0;
let parts = 0;
let isFinished = false;
let isSaving = false;

function startPart() {
  ask('Profiler.start');
  chargedTicks = readClock().ticks;
}

function savePart() {
  const last = readClock();
  /** @type {Profile} */
  const profile = ask('Profiler.stop').profile;
  const readings = [...takeReadings().filter(({ time }) => time < last.time), last];
  if (weighByCpuTime(profile, chargedTicks, readings) > chargedTicks) {
    write(`${stem}-${parts++}.cpu`, profile);
  }
  if (wantsHeap) {
    const keepsCollected = parseInt(process.versions.node) >= 20;
    write(`${stem}.${keepsCollected ? 'allocated' : 'live'}`,
      ask('HeapProfiler.getSamplingProfile').profile);
  }
}

/** The program must not fail on our account.
 * @param {() => void} action */
function quietly(action) {
  try {
    action();
  } catch {
    isFinished = true;
  }
}

/** A signal ends Node without an exit event, so a server's profile is saved as it goes. */
function saveLater(milliseconds = SAVE_MILLISECONDS) {
  setTimeout(() => quietly(() => {
    const start = now();
    if (isFinished) return;
    if (readClock().ticks > chargedTicks) {
      isSaving = true;
      savePart();
      startPart();
      isSaving = false;
    }
    // This keeps the saving under a fiftieth of the time.
    saveLater(Math.max(SAVE_MILLISECONDS, (50 * (now() - start)) / 1000));
  }), milliseconds).unref();
}

function finish() {
  if (isFinished) return;
  isFinished = true;
  quietly(() => {
    savePart();
    rmSync(clockLog);
  });
}

/** Runs in the middle of whatever a worker does. False asks for another try.
 * @param {number} [threadId] */
function finishOnRequest(threadId = threads.threadId) {
  if (isSaving && !isFinished) return false;
  if (threadId === threads.threadId) finish();
  return true;
}

/** A worker that is terminated gets no exit event, so the inspector interrupts it to save.
 * @param {number} [threadId] All workers without it. */
function finishWorkers(threadId) {
  /** @type {Set<string>} */
  const waiting = new Set();
  /** @type {string[]} */
  const toAsk = [];
  session.on('NodeWorker.attachedToWorker', (/** @type {any} */ { params }) => {
    waiting.add(params.sessionId);
    toAsk.push(params.sessionId);
  });
  session.on('NodeWorker.receivedMessageFromWorker', (/** @type {any} */ { params }) => {
    const { result } = JSON.parse(params.message);
    if (result && result.result.value === false) toAsk.push(params.sessionId);
    else waiting.delete(params.sessionId);
  });
  session.on('NodeWorker.detachedFromWorker', (/** @type {any} */ { params }) => {
    waiting.delete(params.sessionId);
  });
  ask('NodeWorker.enable', { waitForDebuggerOnStart: false });
  const expression = `process[Symbol.for('${FINISH}')](${threadId})`;
  const message = JSON.stringify({ id: 1, method: 'Runtime.evaluate', params: { expression } });
  const nap = new Int32Array(new SharedArrayBuffer(4));
  for (let i = 0; waiting.size && i < WORKER_PATIENCE_MILLISECONDS; i++) {
    for (const sessionId of toAsk.splice(0)) {
      ask('NodeWorker.sendMessageToWorker', { sessionId, message });
    }
    Atomics.wait(nap, 0, 0, 1);
  }
  ask('NodeWorker.disable');
  session.removeAllListeners();
}

function watchWorkers() {
  const terminate = threads.Worker.prototype.terminate;
  threads.Worker.prototype.terminate = function (/** @type {unknown[]} */ ...rest) {
    if (this.threadId > 0) quietly(() => finishWorkers(this.threadId));
    return terminate.apply(this, rest);
  };
}

/** A listener of ours would come before the program's own, and miss their work. */
function finishAtExit() {
  let hasExited = false;
  const finishAll = () => {
    if (hasExited) return;
    hasExited = true;
    finish();
    if (threads.isMainThread) quietly(() => finishWorkers());
  };
  const host = /** @type {any} */ (process);
  const { reallyExit } = host;
  // An exit listener that calls process.exit never returns.
  host.reallyExit = function (/** @type {unknown[]} */ ...rest) {
    finishAll();
    return reallyExit.apply(this, rest);
  };
  host.emit = function (/** @type {unknown[]} */ ...rest) {
    try {
      return Object.getPrototypeOf(process).emit.apply(this, rest);
    } finally {
      if (rest[0] === 'exit') finishAll();
    }
  };
}

quietly(() => {
  writeFileSync(clockLog, '');
  session.connect();
  ask('Profiler.enable');
  const hz = Number(process.env.PPU_RUN_HZ) || 99;
  ask('Profiler.setSamplingInterval', { interval: Math.ceil(1e6 / hz) });
  if (wantsHeap) {
    ask('HeapProfiler.startSampling', {
      samplingInterval: 512 * 1024,
      includeObjectsCollectedByMajorGC: true,
      includeObjectsCollectedByMinorGC: true,
    });
  }
  Object.defineProperty(process, Symbol.for(FINISH), {
    value: finishOnRequest,
  });
  if (threads.isMainThread) watchWorkers();
  finishAtExit();
  saveLater();
  startPart();
});
