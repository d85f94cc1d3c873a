// Types vanish and comments are removed, so no function stays on its line.
declare const process: { cpuUsage(): { user: number; system: number } };

function burn(seconds: number): number {
  const used = () => process.cpuUsage().user + process.cpuUsage().system;
  let sum = 0;
  for (const end = used() + seconds * 1e6; used() < end;) {
    for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) | 0;
  }
  return sum;
}

const fnA = (seconds: number): number => burn(seconds);

class ClB {
  constructor() { burn(0.1); }
  fnC<T>(): number { return burn(0.1); }
}

fnA(0.1);
new ClB().fnC();
