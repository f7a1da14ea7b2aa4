import { Failure } from '../base/failure.js';
import { toBytes } from '../base/names.js';

/** Where bubblewrap leaves the host's trees for the launcher, which hides it before anything runs. */
export const STAGE = '/.agint';

/** One instruction for the launcher in src/native/launcher: its name, then its words. */
export type Step = readonly [name: string, ...words: (string | number)[]];

/** The seccomp filters are long, and are the same steps for each command. */
const encoded = new WeakMap<Step, string>();
const LONG_STEP = 100;

export function encodeSteps(steps: readonly Step[]): Buffer {
  return toBytes(steps.map((step) => encoded.get(step) ?? encode(step)).join(''));
}

function encode(step: Step): string {
  if (step.some((word) => typeof word === 'string' && word.includes('\0'))) {
    throw new Failure('an argument or a variable holds a NUL character, which no program can be given');
  }
  const text = `${step.length - 1}\0${step.join('\0')}\0`;
  if (step.length > LONG_STEP) encoded.set(step, text);
  return text;
}
