// Samples one thread of Node for `pprof-upload run`, which preloads this into every thread. It only
// saves what V8 gives; node_report.cjs does the rest once the command has ended.
/* eslint-env node, es2020 */
'use strict';

const fs = require('fs');
const path = require('path');
const threads = require('worker_threads');

const TIMER_MILLISECONDS = 250;
// A save takes about a millisecond. It is due after a twentieth of the work so far, within these.
const LEAST_MICROS_TO_SAVE = 50000;
const MOST_MICROS_TO_SAVE = 500000;
// Saving that can be slow is spaced out, to take a fiftieth of the time at most.
const WORK_PER_SAVING = 50;
const LAUNCHERS = /^(npm|npx|yarn|pnpm|pnpx|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;

// Tests replace these with mocks.
const { readFileSync, renameSync, writeFileSync } = fs;
const { setInterval } = require('timers');
const { stringify } = JSON;
const { cpuUsage, hrtime: { bigint: steadyNanos } } = process;
const now = () => Number(steadyNanos() / 1000n);

const wantsHeap = Boolean(process.env.PPU_RUN_HEAP);
// Node's own profilers would be told of a console profile, and complain on stderr.
const mayUseConsoleProfile = !process.env.NODE_V8_COVERAGE &&
  !/--cpu[-_]prof|test[-_]coverage/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
let file = '';
/** @type {import('inspector').Session} */
let session;
/** @type {(urls: string[]) => Record<string, string>} */
let takeSourceMaps;
/** @type {Reading} */
let partStart;
let microsToSave = LEAST_MICROS_TO_SAVE;
let nextCheckTime = 0;
let nextHeapTime = 0;
let isFinished = false;

/** Within one thread the inspector answers at once.
 * @param {string} method @param {object} [parameters] @returns {any} */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => {
    answer = result;
  });
  return answer;
}

/** @returns {Reading} */
function readClock() {
  // This makes the kernel bring the thread's count up to date.
  cpuUsage();
  const nanos = parseInt(readFileSync('/proc/thread-self/schedstat', 'latin1'));
  return { time: now(), cpu: nanos / 1000 };
}

/** @param {Entry} entry */
function append(entry) {
  writeFileSync(file, `${stringify(entry)}\n`, { flag: 'a' });
}

function startPart() {
  ask('Profiler.start');
  partStart = readClock();
}

function savePart() {
  const last = readClock();
  /** @type {Profile} */
  const profile = ask('Profiler.stop').profile;
  const maps = takeSourceMaps(profile.nodes.map((node) => node.callFrame.url));
  append({ part: { first: partStart, last, profile }, maps });
}

function saveHeap() {
  const start = now();
  const { head } = ask('HeapProfiler.getSamplingProfile').profile;
  const nodes = [head];
  for (const node of nodes) nodes.push(...node.children);
  append({ maps: takeSourceMaps(nodes.map((node) => node.callFrame.url)) });
  writeFileSync(`${file}.new`, stringify(head));
  renameSync(`${file}.new`, `${file}.heap`);
  nextHeapTime = now() + WORK_PER_SAVING * (now() - start);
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

function saveIfWorthwhile() {
  if (isFinished || now() < nextCheckTime) return;
  quietly(() => {
    const { cpu } = readClock();
    if (cpu - partStart.cpu >= microsToSave) {
      savePart();
      if (wantsHeap && now() >= nextHeapTime) saveHeap();
      startPart();
      const spacing = mayUseConsoleProfile ? 0 : WORK_PER_SAVING * (partStart.cpu - cpu);
      microsToSave = Math.max(Math.min(cpu / 20, MOST_MICROS_TO_SAVE), LEAST_MICROS_TO_SAVE,
        spacing);
    }
    nextCheckTime = now() + microsToSave - Math.max(cpu - partStart.cpu, 0);
  });
}

function finish() {
  if (isFinished) return;
  isFinished = true;
  quietly(() => {
    savePart();
    if (wantsHeap) saveHeap();
  });
}

/** Runs `action` before each call of a method. The trap is only looked up and never called, so the
 * program's stack traces show no frame of ours.
 * @param {any} owner @param {string} name @param {() => void} action */
function before(owner, name, action) {
  owner[name] = new Proxy(owner[name], {
    get apply() {
      action();
      return undefined;
    },
  });
}

/** A signal or `terminate` ends a thread without an exit event, and we must not delay either.
 * Pools do that once a worker has sent its result, so it saves before it sends. */
function saveAlongTheWay() {
  setInterval(saveIfWorthwhile, TIMER_MILLISECONDS).unref();
  if (!threads.isMainThread) {
    before(threads.MessagePort.prototype, 'postMessage', saveIfWorthwhile);
    return;
  }
  before(process, 'kill', saveIfWorthwhile);
  if (process.send) before(process, 'send', saveIfWorthwhile);
}

/** A listener of ours would come before the program's own, and miss their work. */
function finishAtExit() {
  // An exit listener that calls process.exit never returns.
  before(process, 'reallyExit', finish);
  process.emit = function (...rest) {
    try {
      return Object.getPrototypeOf(process).emit.apply(this, rest);
    } finally {
      if (rest[0] === 'exit') finish();
    }
  };
}

function startSampling() {
  const inspector = require('inspector');
  session = new inspector.Session();
  session.connect();
  ask('Profiler.enable');
  const hz = Number(process.env.PPU_RUN_HZ) || 99;
  ask('Profiler.setSamplingInterval', { interval: Math.ceil(1e6 / hz) });
  // This profile never ends. Without it, V8 would walk the whole heap at the start of each part.
  if (mayUseConsoleProfile) inspector.console.profile('pprof-upload');
  if (wantsHeap) {
    ask('HeapProfiler.startSampling', {
      samplingInterval: 512 * 1024,
      includeObjectsCollectedByMajorGC: true,
      includeObjectsCollectedByMinorGC: true,
    });
  }
}

quietly(() => {
  const thread = path.basename(fs.readlinkSync('/proc/thread-self'));
  const isLauncher = LAUNCHERS.test(path.basename(process.argv[1] || ''));
  file = path.join(__dirname, `thread-${process.pid}-${thread}`);
  append({
    start: {
      ...readClock(),
      isLauncher,
      keepsCollected: parseInt(process.versions.node) >= 20,
      earlyThreads: threads.isMainThread ? fs.readdirSync('/proc/self/task').map(Number) : [],
    },
  });
  const link = path.join(__dirname, 'node');
  if (threads.isMainThread && !fs.existsSync(link)) {
    fs.symlinkSync(process.execPath, `${file}.node`);
    renameSync(`${file}.node`, link);
  }
  require('./node_children.cjs').watchChildren(`--require=${__filename}`, isLauncher);
  takeSourceMaps = require('./node_sources.cjs').watchSources();
  startSampling();
  finishAtExit();
  saveAlongTheWay();
  startPart();
});
