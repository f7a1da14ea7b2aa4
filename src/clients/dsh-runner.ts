// dsh gives its sandbox runner the arguments of bubblewrap: flags, `--`, and the program to confine.
import { basename } from 'node:path';
import { Failure } from '../base/failure.js';
import { shellLine } from '../base/quote.js';

export interface Confined {
  /** For agint-bash. */
  args: string[];
  readOnly: boolean;
  /** It is not the model's shell, but a program that a plugin confines, as agint-quality-sandbox does its smoke test. */
  isEvaluation: boolean;
}

export function confinedByDsh(given: string[]): Confined {
  const end = given.indexOf('--');
  const [program, ...args] = given.slice(end + 1);
  if (end === -1 || program === undefined) throw new Failure('dsh named no program to confine', 'use the bash tool');
  const readOnly = !given.slice(0, end).includes('--bind');
  if (/^(?:agint-)?bash$/.test(basename(program))) return { args, readOnly, isEvaluation: false };
  return { args: ['-c', shellLine([program, ...args])], readOnly, isEvaluation: true };
}
