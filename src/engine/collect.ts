import type { Readable } from 'node:stream';

export interface Collected {
  text: string;
  truncated: boolean;
}

/** Reads a stream to its end in bounded memory. The middle is what goes: a build's error is at the end. */
export function collect(stream: Readable, limit: number): Promise<Collected> {
  const half = Math.ceil(limit / 2);
  const head: Buffer[] = [];
  let tail: Buffer[] = [];
  let [size, tailSize] = [0, 0];
  const lastBytes = (count: number): Buffer => Buffer.concat(tail).subarray(Math.max(0, tailSize - count));

  stream.on('data', (chunk: Buffer) => {
    const room = Math.max(0, half - size);
    size += chunk.length;
    if (room > 0) head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    tail.push(chunk.subarray(room));
    tailSize += chunk.length - room;
    if (tailSize > limit) [tail, tailSize] = [[lastBytes(half)], half];
  });

  return new Promise((resolve) => {
    const done = (): void => {
      const truncated = size > limit;
      const gap = Buffer.from(truncated ? `\n[${size - limit} bytes dropped]\n` : '');
      resolve({ text: Buffer.concat([...head, gap, lastBytes(limit - half)]).toString(), truncated });
    };
    stream.once('close', done).once('error', done);
  });
}
