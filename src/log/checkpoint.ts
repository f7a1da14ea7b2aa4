// A checkpoint is a copy of the signed head, held where the operator's account cannot reach.
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { Failure, messageOf } from '../base/failure.js';
import type { SignedHead } from './head.js';

const LARGEST_CHECKPOINT = 64 * 1024;

export async function readCheckpoint(file: string): Promise<SignedHead> {
  try {
    const bytes = await buffer(createReadStream(file, { end: LARGEST_CHECKPOINT }));
    if (bytes.length > LARGEST_CHECKPOINT) throw new Error('it is larger than the limit of 64 KiB');
    const checkpoint = JSON.parse(new TextDecoder().decode(bytes));
    const isWhole = Number.isInteger(checkpoint?.seq) && ['hash', 'day', 'signature'].every((name) => checkpoint[name]);
    if (!isWhole) throw new Error('it lacks seq, hash, day or signature');
    return checkpoint;
  } catch (error) {
    throw new Failure(
      `${file} is not a checkpoint: ${messageOf(error)}`,
      'give a file that `agint-guard log checkpoint` wrote',
    );
  }
}
