// For the type checker: what the scripts of inject/ save, and what they use of Node. Debian's types
// for Node come only with its Node.

interface Frame {
  functionName: string;
  url: string;
  lineNumber: number;
  columnNumber: number;
}
interface Profile {
  nodes: { id: number; callFrame: Frame; children?: number[] }[];
  startTime: number;
  samples: number[];
  timeDeltas: number[];
}
/** A thread's CPU time at one moment, both in microseconds. Only record_node.c gives the rest. */
interface Reading {
  time: number;
  cpu: number;
  waits?: number;
  isWaiting?: number;
  isProfiler?: number;
}
interface Start extends Reading {
  isLauncher: boolean;
  keepsCollected: boolean;
  /** The threads that the process had before any script ran. Empty for a worker. */
  earlyThreads: number[];
}
interface Part {
  first: Reading;
  last: Reading;
  profile: Profile;
}
/** One line of a thread's file. `maps` has the address of the source map for a script's URL. */
interface Entry {
  start?: Start;
  part?: Part;
  maps?: Record<string, string>;
}

declare const __dirname: string;
declare const __filename: string;
declare const Buffer: { from(text: string, encoding: 'base64'): { toString(): string } };
declare const console: { log(text: string): void };
declare const process: {
  argv: string[];
  env: Record<string, string | undefined>;
  execArgv: string[];
  execPath: string;
  hrtime: { bigint(): bigint };
  pid: number;
  send?: unknown;
  stdout: { write(...rest: unknown[]): boolean };
  versions: { node: string };
  cpuUsage(): unknown;
  emit(...rest: unknown[]): boolean;
};
declare function require(name: string): unknown;

declare module 'child_process' {
  const members: Record<string, any>;
  export = members;
}
declare module 'fs' {
  import { URL } from 'url';
  interface Bytes extends Uint8Array {
    toString(encoding?: 'utf8', start?: number, end?: number): string;
  }
  const promises: { writeFile(path: string, data: unknown, options?: unknown): Promise<void> };
  function existsSync(path: string): boolean;
  function readdirSync(path: string): string[];
  function readFileSync(path: string): Bytes;
  function readFileSync(path: string | URL, encoding: 'latin1' | 'utf8'): string;
  function readlinkSync(path: string): string;
  function realpathSync(path: string): string;
  function renameSync(from: string, to: string): void;
  function statSync(path: URL): { isFile(): boolean };
  function symlinkSync(target: string, path: string): void;
  function writeFileSync(path: string, text: string, options?: { flag: 'a' }): void;
}
declare module 'inspector' {
  const console: { profile(title: string): void };
  class Session {
    connect(): void;
    post(method: string, parameters: object | undefined,
         answer: (error: unknown, result: unknown) => void): void;
  }
}
declare module 'module' {
  const _extensions: Record<string, unknown>;
  const prototype: { _compile: object };
  class SourceMap {
    constructor(payload: object);
    payload: object;
    findEntry(line: number, column: number): {
      generatedLine: number;
      generatedColumn: number;
      originalSource?: string;
      originalLine: number;
      originalColumn: number;
      name?: string;
    };
  }
  function findSourceMap(url: string): SourceMap | undefined;
}
declare module 'path' {
  function basename(path: string): string;
  function join(...parts: string[]): string;
}
declare module 'timers' {
  function setInterval(action: () => void, milliseconds: number): { unref(): void };
}
declare module 'url' {
  class URL {
    constructor(address: string, base?: URL);
    href: string;
    protocol: string;
  }
  function fileURLToPath(url: string): string;
  function pathToFileURL(path: string): URL;
}
declare module 'vm' {
  const members: Record<string, any>;
  export = members;
}
declare module 'worker_threads' {
  const isMainThread: boolean;
  class MessagePort {}
}
