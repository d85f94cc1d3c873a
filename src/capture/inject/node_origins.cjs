// Turns V8's frames into those of the original source, by source maps.
/* eslint-env node, es2020 */
'use strict';

const { readFileSync, statSync } = require('fs');
const { SourceMap } = require('module');
const { URL, pathToFileURL } = require('url');

const KEYWORDS = /^(async|await|default|function|return|yield)$/;
// What stands before a function's parameters: `function name<T>`, `name: Type = async`, or `name:`.
// A minifier drops the parentheses of a lone parameter, so its place is after the opening one.
const DECLARED = /([\w$#]+)\s*(<[^()]*>)?\s*$/;
const ASSIGNED = /([\w$#]+)\s*(:[^=,(]+)?=\s*(async\s*)?(function[\s*]*|\()?$/;
const PROPERTY = /(?:^|[{,])\s*([\w$]+)\s*:\s*(async\s*)?(function[\s*]*|\()?$/;
const LONGEST_HEAD = 200;

/** @typedef {{map: SourceMap, base: URL, payload: any, lines: Map<string, string[]>}} Origin */

/** Reads only data and plain files, so never the network or a pipe.
 * @param {URL} url */
function read(url) {
  if (url.protocol !== 'data:') return statSync(url).isFile() ? readFileSync(url, 'utf8') : '';
  const comma = url.href.indexOf(',');
  const data = url.href.slice(comma + 1);
  return url.href.slice(0, comma).endsWith(';base64') ?
    Buffer.from(data, 'base64').toString() : decodeURIComponent(data);
}

/** @param {string} script @param {string} [address] Of its map, if the program told it.
 * @returns {Origin | undefined} */
function load(script, address) {
  try {
    const url = script.startsWith('/') ? pathToFileURL(script) : new URL(script);
    address = address ?? [...read(url).matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].pop()?.[1];
    if (!address) return undefined;
    const place = new URL(address, url);
    const payload = JSON.parse(read(place));
    const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, '/') : '';
    const base = new URL(root, place.protocol === 'data:' ? url : place);
    return { map: new SourceMap(payload), base, payload, lines: new Map() };
  } catch {
    // Packages often name a map that they do not ship.
    return undefined;
  }
}

/** @param {Origin} origin @param {string} source */
function locate({ base }, source) {
  // Webpack puts the project's name before a path from the project's folder.
  const bundled = /^webpack:\/\/[^/]*\/(?:\.\/)?(.*)/.exec(source);
  return bundled ? bundled[1] : new URL(source.replace(/[#?]/g, encodeURIComponent), base).href;
}

/** @param {Origin} origin @param {string} source */
function linesOf(origin, source) {
  const { payload, lines } = origin;
  if (!lines.has(source)) {
    let text = payload.sourcesContent?.[payload.sources.indexOf(source)];
    try {
      text = text ?? read(new URL(locate(origin, source)));
    } catch {
      text = '';
    }
    lines.set(source, text.split('\n'));
  }
  return lines.get(source) ?? [];
}

/** A map names only identifiers, and V8 points at the parameters, so we read what precedes them.
 * @param {string} head The source's line, up to the parameters. */
function functionNameIn(head) {
  const declared = DECLARED.exec(head)?.[1];
  return declared && !KEYWORDS.test(declared) ? declared :
    (ASSIGNED.exec(head) ?? PROPERTY.exec(head))?.[1];
}

/** @param {string[]} lines The source, up to a constructor. */
const classNameIn = (lines) =>
  [...lines.join('\n').matchAll(/\bclass\s+([\w$]+)\s*(extends\b|implements\b|[{<])/g)].pop()?.[1];

/** @param {Origin} origin @param {Frame} frame @returns {Frame} */
function translate(origin, frame) {
  const { functionName, lineNumber, columnNumber } = frame;
  const entry = origin.map.findEntry(lineNumber, columnNumber);
  // A script's top level is at its very start, and belongs to none of a bundle's sources.
  if (!entry.originalSource || entry.generatedLine !== lineNumber ||
      (!lineNumber && !columnNumber && !functionName)) {
    return frame;
  }
  const lines = linesOf(origin, entry.originalSource);
  const { originalLine: line, originalColumn: column } = entry;
  const text = lines[line] ?? '';
  const head = text.slice(Math.max(column - LONGEST_HEAD, 0), column);
  let name;
  if (text.startsWith('constructor', column) || head.endsWith('constructor')) {
    name = classNameIn([...lines.slice(0, line), head]);
  } else if (entry.generatedColumn === columnNumber) {
    name = functionNameIn(head);
  }
  if (!name && functionName) {
    const start = columnNumber - functionName.length;
    const word = origin.map.findEntry(lineNumber, start);
    name = word.generatedLine === lineNumber && word.generatedColumn === start && word.name;
  }
  return {
    // V8 may know more, as in `get size` or `Shape.area`.
    functionName: !name || functionName.split(/[. ]/).pop() === name ? functionName : name,
    url: locate(origin, entry.originalSource),
    lineNumber: line,
    columnNumber: column,
  };
}

/** @type {Map<string, Origin | undefined>} */
const origins = new Map();

/** @param {Frame} frame @param {string} [address] Of its script's map, if the program told it. */
exports.originalFrame = (frame, address) => {
  // An address can be megabytes long, so its length stands for it.
  const key = `${address?.length} ${frame.url}`;
  if (!origins.has(key)) origins.set(key, load(frame.url, address));
  const origin = origins.get(key);
  try {
    return origin ? translate(origin, frame) : frame;
  } catch {
    return frame;
  }
};
