// Keeps the source maps of code that is compiled in memory, since they are gone once the program
// ends. The inspector tells them only to a debugger, and one that is attached slows the program.
/* eslint-env node, es2020 */
'use strict';

const Module = require('module');
const { fileURLToPath } = require('url');
const vm = require('vm');

const MARK = '# sourceMappingURL=';

const { stringify } = JSON;

/** The code that was last compiled under each name, until its map is taken.
 * @type {Map<string, string>} */
const compiled = new Map();
/** @type {Set<string>} */
const seen = new Set();

/** @param {any} target @param {any} self @param {any[]} given */
function apply(target, self, given) {
  remember(given);
  return Reflect.apply(target, self, given);
}

/** @param {any} target @param {any[]} given @param {any} subclass */
function construct(target, given, subclass) {
  remember(given);
  return Reflect.construct(target, given, subclass);
}

/** Each way to compile takes the code first, and then its name or options that hold it.
 * @param {any[]} given */
function remember([code, second, third]) {
  const options = third && typeof third === 'object' ? third : second;
  const name = typeof options === 'string' ? options : options?.filename ?? options?.identifier;
  if (typeof code === 'string' && typeof name === 'string' && code.includes(MARK)) {
    compiled.set(name, code);
  }
}

/** @param {string} url @returns {string | undefined} The map's address. */
function takeMap(url) {
  const name = compiled.has(url) || !url.startsWith('file:///') ? url : fileURLToPath(url);
  const code = compiled.get(name);
  const isNew = !seen.has(url);
  seen.add(url);
  if (code) {
    compiled.delete(name);
    return code.slice(code.lastIndexOf(MARK) + MARK.length).split(/\s/, 1)[0];
  }
  // Only Node knows what a loader of ES modules compiled. Plain JavaScript has its map on disk.
  const map = isNew && url.startsWith('file:') && !/\.[cm]?js$/.test(url) &&
    Module.findSourceMap(url);
  return map ? `data:application/json,${encodeURIComponent(stringify(map.payload))}` : undefined;
}

/** Returns a function that gives those maps of the scripts that it has not given before. */
exports.watchSources = () => {
  for (const name of ['Script', 'SourceTextModule', 'compileFunction', 'runInContext',
    'runInThisContext']) {
    if (vm[name]) vm[name] = new Proxy(vm[name], { apply, construct });
  }
  // The trap adds a frame to each stack trace, so it is there only while a transpiler is.
  const loadPlain = Module._extensions['.js'];
  Module.prototype._compile = new Proxy(Module.prototype._compile, {
    get apply() {
      const loaders = Module._extensions;
      return loaders['.js'] !== loadPlain || loaders['.ts'] ? apply : undefined;
    },
  });
  return (/** @type {string[]} */ urls) => {
    /** @type {Record<string, string>} */
    const maps = {};
    for (const url of new Set(urls)) {
      try {
        const map = takeMap(url);
        if (map) maps[url] = map;
      } catch {
        // A script with an odd name or a broken map keeps the frames that V8 gave it.
      }
    }
    return maps;
  };
};
