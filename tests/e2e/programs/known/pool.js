// Ends four busy workers, each on its first message, as a pool does.
/* eslint-env node, es2020 */
const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');

function spin(millis) {
  for (const end = Date.now() + millis; Date.now() < end;);
}

if (isMainThread) {
  const ends = [0, 30, 60, 120].map((millis) => new Promise((resolve) => {
    const worker = new Worker(__filename, { workerData: millis });
    worker.once('message', () => resolve(worker.terminate()));
  }));
  Promise.all(ends).then((codes) => {
    console.log(codes.join(' '));
    process.exitCode = 3;
  });
} else {
  for (spin(workerData); ; spin(1)) parentPort.postMessage('ready');
}
