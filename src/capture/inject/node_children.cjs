// Keeps our option in NODE_OPTIONS where a package manager would drop it, and takes it out for a
// child that it would kill.
/* eslint-env node, es2020 */
'use strict';

const children = require('child_process');

const PERMISSION = /(^|[\s"'=])--(experimental-)?permission($|[\s"'])/;
// The start of a script such as `NODE_OPTIONS=--no-warnings jest`.
const ASSIGNMENT = /^((cross-)?env +)?(\w+=[^\s'"\\]* +)*NODE_OPTIONS=/;
const VARIABLE = 'NODE_OPTIONS=';

/** The permission model forbids Node to load our script, or to start the profiler.
 * @param {unknown[]} words */
const restricts = (words) =>
  words.some((word) => typeof word === 'string' && PERMISSION.test(word));

/** @param {{args: string[], envPairs: string[]}} child
 * @param {string} option @param {boolean} isLauncher */
function prepare({ args, envPairs }, option, isLauncher) {
  const at = envPairs.findIndex((pair) => pair.startsWith(VARIABLE));
  if (at < 0) return;
  if (restricts([...args, envPairs[at]])) {
    envPairs[at] = envPairs[at].replace(option, '');
  } else if (isLauncher) {
    if (!envPairs[at].includes(option)) {
      envPairs[at] = `${VARIABLE}${option} ${envPairs[at].slice(VARIABLE.length)}`;
    }
    // The shell joins our quoted word to the value, however that is quoted.
    if (args[1] === '-c' && args[2]) args[2] = args[2].replace(ASSIGNMENT, `$&'${option} '`);
  }
}

/** Gives the arguments for spawnSync and its like.
 * @param {any[]} given @param {string} option */
function prepareSync(given, option) {
  const settings = given.find((item) => item && typeof item === 'object' && !Array.isArray(item));
  const env = settings?.env || process.env;
  if (!restricts([...given.flat(), env.NODE_OPTIONS]) || !env.NODE_OPTIONS) return given;
  const NODE_OPTIONS = String(env.NODE_OPTIONS).replace(option, '');
  return [...given.filter((item) => item && item !== settings),
    { ...settings, env: { ...env, NODE_OPTIONS } }];
}

/** @param {string} option @param {boolean} isLauncher */
exports.watchChildren = (option, isLauncher) => {
  const { prototype } = children.ChildProcess;
  prototype.spawn = new Proxy(prototype.spawn, {
    apply(spawn, self, given) {
      if (given[0]?.args && given[0].envPairs) prepare(given[0], option, isLauncher);
      return Reflect.apply(spawn, self, given);
    },
  });
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    children[name] = new Proxy(children[name], {
      apply: (run, self, given) => Reflect.apply(run, self, prepareSync(given, option)),
    });
  }
};
