// What inject/node.cjs uses of Node, for the type checker. Debian's types come only with its Node.
declare const __dirname: string;
declare const process: {
  argv: string[];
  env: Record<string, string | undefined>;
  hrtime: { bigint(): bigint };
  versions: { node: string };
  on(event: 'exit', listener: () => void): void;
};
declare function require(name: string): unknown;

declare module 'fs' {
  function readFileSync(path: string, encoding: 'latin1'): string;
  function readlinkSync(path: string): string;
  function renameSync(from: string, to: string): void;
  function rmSync(path: string): void;
  function writeFileSync(path: string, text: string): void;
}
declare module 'inspector' {
  class Session {
    connect(): void;
    on(event: string, listener: (message: unknown) => void): void;
    post(method: string, parameters: object | undefined,
         answer: (error: unknown, result: unknown) => void): void;
    removeAllListeners(): void;
  }
}
declare module 'path' {
  function basename(path: string): string;
  function join(...parts: string[]): string;
}
declare module 'timers' {
  function setTimeout(action: () => void, milliseconds: number): { unref(): void };
}
declare module 'worker_threads' {
  const isMainThread: boolean;
  const threadId: number;
  class Worker {
    threadId: number;
    terminate(...rest: unknown[]): Promise<number>;
  }
}
