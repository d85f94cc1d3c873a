// Saves the results of `vitest bench` for `pprof-upload run`, which preloads this into every Node.
/* eslint-env node, es2020 */
'use strict';

const fs = require('fs');
const path = require('path');

const OUR_FILE = path.join(__dirname, `harness-vitest-${process.pid}.json`);
// Other versions would refuse --outputJson.
const KNOWN_VERSIONS = /^[234]\./;

function isVitestBench() {
  if (!process.argv.includes('bench') || !require('worker_threads').isMainThread) return false;
  const manifest = path.join(fs.realpathSync(process.argv[1]), '../package.json');
  const { name, version } = JSON.parse(fs.readFileSync(manifest, 'utf8'));
  return name === 'vitest' && KNOWN_VERSIONS.test(version);
}

/** Our flag would take the place of the user's own file. */
function userNamesFile() {
  const words = process.argv.slice(2).flatMap((word) => word.split('='));
  if (words.some((word) => /^--output-?json$/i.test(word))) return true;
  const named = words.filter((_, i) => /^(-c|--config)$/.test(words[i - 1]));
  const usual = fs.readdirSync('.').filter((name) => /^vite(st)?\.config\./.test(name));
  return (named.length ? named : usual)
    .some((file) => /^[^/\n]*\boutputJson\b/m.test(fs.readFileSync(file, 'utf8')));
}

function copyUsersFile() {
  const { writeFile } = fs.promises;
  fs.promises.writeFile = async (file, data, options) => {
    await writeFile(file, data, options);
    if (typeof data === 'string' && /^\{\s*"files": \[/.test(data)) {
      await writeFile(OUR_FILE, data).catch(() => {});
    }
  };
}

function askForOurFile() {
  process.argv.splice(process.argv.indexOf('bench') + 1, 0, `--outputJson=${OUR_FILE}`);
  // vitest announces the file, in a line that the user has not asked for.
  process.stdout.write = new Proxy(process.stdout.write, {
    apply: (write, stream, [text, ...rest]) =>
      Reflect.apply(write, stream, [String(text).includes(OUR_FILE) ? '' : text, ...rest]),
  });
}

try {
  if (isVitestBench()) (userNamesFile() ? copyUsersFile : askForOurFile)();
} catch {
  // The program must not fail on our account.
}
