// The shipped boundary is compiled by the build. Compiling it would cost a first command more than all its other work.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../base/expected.js';
import { sha256 } from '../base/hash.js';
import { packageRoot } from '../base/package.js';
import { SHIPPED_BOUNDARY, type Source } from './source.js';

/** Two lines: the hash of the YAML, and the Boundary as JSON. */
export const PRECOMPILED: string = join(packageRoot, 'dist', 'bundle', 'shipped-boundary.txt');

let known: { text: string; json: string | undefined } | undefined;

/** The Boundary as JSON, if this is the shipped one and nobody has edited it since. */
export function precompiled({ path, text }: Source): string | undefined {
  if (path !== SHIPPED_BOUNDARY) return undefined;
  if (known?.text !== text) {
    const [hash, json] = unlessMissing(() => readFileSync(PRECOMPILED, 'utf8').split('\n')) ?? [];
    known = { text, json: hash === sha256(text) ? json : undefined };
  }
  return known.json;
}
