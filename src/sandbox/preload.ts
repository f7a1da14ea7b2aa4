// The libraries that make bash read only judged text. The loader passes over one that it cannot load, and bash would
// start without it, so each is first compared with what install/build-native.mjs built.
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessUnreachable } from '../base/expected.js';
import { sha256 } from '../base/hash.js';
import { readText } from '../base/look.js';
import { brokenHelper, nativeDirectory } from '../base/native.js';

export function openPreload(name: 'judged-script.so' | 'judged-input.so' | 'preload.so'): number {
  const path = join(nativeDirectory, name);
  const built = readText(join(nativeDirectory, 'fingerprint'))?.split('\n');
  if (!unlessUnreachable(() => built?.includes(`${sha256(readFileSync(path))} ${name}`))) throw brokenHelper(name);
  return openSync(path, 'r');
}
