// The signed head says where the chain ends. It is kept apart from the log, since a chain cannot show its own cut tail.
// The signature is an HMAC: a private key would lie in the same directory, and cost every command a millisecond.
import { readFileSync, readSync, writeSync } from 'node:fs';
import { unlessMissing } from '../base/expected.js';
import { Failure, messageOf } from '../base/failure.js';
import { hmacSha256, nodeCrypto } from '../base/hash.js';
import { writeDurably } from './durable.js';
import { FORMAT, type Link } from './format.js';
import { keyFile } from './layout.js';
import type { Position } from './lines.js';

/** The chain has reached this link at this position. */
export type Head = Link & Position;

export interface SignedHead extends Head {
  format: number;
  signature: string;
}

/** One disk sector, overwritten in place: that is atomic, and needs no room on a full disk. */
const HEAD_BYTES = 512;

export function readKey(stateDir: string): string | undefined {
  return unlessMissing(() => readFileSync(keyFile(stateDir), 'utf8').trim());
}

export function generateKey(): string {
  return nodeCrypto().randomBytes(32).toString('hex');
}

export function saveKey(stateDir: string, key: string): void {
  writeDurably(keyFile(stateDir), `${key}\n`);
}

export function signature(key: string, ...parts: unknown[]): string {
  return hmacSha256(key, JSON.stringify(parts));
}

export function signHead({ seq, hash, day, size }: Head, key: string): SignedHead {
  return { format: FORMAT, seq, hash, day, size, signature: signature(key, 'head', FORMAT, seq, hash, day, size) };
}

/** The head in the file, if this key signed it. */
export function readHead(descriptor: number, key: string): SignedHead | undefined {
  const bytes = Buffer.alloc(HEAD_BYTES + 1);
  const text = bytes.toString('latin1', 0, readSync(descriptor, bytes, 0, bytes.length, 0));
  try {
    const head = JSON.parse(text);
    return text === headText(head, key) ? head : undefined;
  } catch {
    return undefined;
  }
}

export function writeHead(descriptor: number, head: Head, key: string): void {
  writeSync(descriptor, headText(head, key), 0);
}

/** A checkpoint is a copy of the signed head, held where the operator's account cannot reach. */
export function readCheckpoint(file: string): SignedHead {
  try {
    const checkpoint = JSON.parse(new TextDecoder().decode(readFileSync(file)));
    const isWhole = Number.isInteger(checkpoint.seq) && ['hash', 'day', 'signature'].every((name) => checkpoint[name]);
    if (!isWhole) throw new Error('it lacks seq, hash, day or signature');
    return checkpoint;
  } catch (error) {
    throw new Failure(
      `${file} is not a checkpoint: ${messageOf(error)}`,
      'give a file that `agint-guard log checkpoint` wrote',
    );
  }
}

function headText(head: Head, key: string): string {
  return `${JSON.stringify(signHead(head, key)).padEnd(HEAD_BYTES - 1)}\n`;
}
