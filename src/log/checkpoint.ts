// A checkpoint is a signed head with its public key, to be held where the operator's account cannot reach.
import { readFileSync } from 'node:fs';
import { Failure, messageOf } from '../base/failure.js';
import { importPublicKey, readKey, type SignedHead } from './head.js';

export interface Checkpoint extends SignedHead {
  publicKey: string;
}

export function checkpointOf(stateDir: string, head: SignedHead): Checkpoint {
  return { ...head, publicKey: String(readKey(stateDir)?.publicKey) };
}

export function readCheckpoint(file: string): Checkpoint {
  try {
    const checkpoint = JSON.parse(new TextDecoder().decode(readFileSync(file)));
    importPublicKey(checkpoint.publicKey);
    return checkpoint;
  } catch (error) {
    throw new Failure(
      `${file} is not a checkpoint: ${messageOf(error)}`,
      'give a file that `agint-guard log checkpoint` wrote',
    );
  }
}
