// Uses 0.6 s of CPU time in heavy, 0.3 s in light, and none in nap. The argument says where.
/* eslint-env node, es2020 */
const { execFileSync, fork } = require('child_process');
const { Worker, isMainThread, parentPort } = require('worker_threads');

let kept = [];

const used = () => process.cpuUsage().user + process.cpuUsage().system;

function burn(seconds) {
  for (const end = used() + seconds * 1e6; used() < end;) {
    let sum = 0;
    for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) | 0;
    kept = new Array(8192).fill(sum);
  }
}

function heavy() { burn(0.6); }
function light(seconds = 0.3) { burn(seconds); }
function nap(millis = 300) { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis); }

const mode = process.argv[2];
if (!isMainThread) {
  light();
  parentPort.on('message', () => nap()).postMessage(kept.length);
} else if (mode === 'light') {
  light();
  // It is never idle again, so no timer can save its samples.
  if (process.send) for (process.send('ready'); ;) nap();
} else {
  heavy();
  nap();
  console.log('done');
  if (mode === 'terminate' || mode === 'abandon') {
    const worker = new Worker(__filename);
    worker.on('message', () => (mode === 'abandon' ? process.exit(0) : worker.terminate()));
  } else if (mode === 'child') {
    execFileSync(process.execPath, [__filename, 'light']);
  } else if (mode === 'killed_fork') {
    const child = fork(__filename, ['light']).on('message', () => child.kill('SIGKILL'));
  } else if (mode === 'listener') {
    process.on('exit', () => light());
  } else if (mode === 'listener_exits') {
    process.on('exit', () => process.exit(light()));
  } else if (mode === 'bursts') {
    for (const end = used() + 6e5; used() < end; nap(17)) light(0.012);
  } else {
    light();
    if (mode === 'exit') process.exit(7);
    if (mode === 'serve') setTimeout(() => process.kill(process.pid, 'SIGTERM'), 300);
  }
}
