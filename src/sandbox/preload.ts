// The libraries that are loaded into bash. The loader passes over one that it cannot load, and bash would start
// without it, so each is first compared with what install/build-native.mjs built.
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessUnreachable } from '../base/expected.js';
import { sha256 } from '../base/hash.js';
import { readText, willUse } from '../base/look.js';
import { brokenHelper, libcOf, nativeDirectory } from '../base/native-parts.js';
import { findBash } from './requirements.js';

const PRELOADS = ['judged-script.so', 'judged-input.so', 'preload.so'] as const;
type Preload = (typeof PRELOADS)[number];

function isAsBuilt(part: string): boolean {
  const built = readText(join(nativeDirectory, 'fingerprint'))?.split('\n');
  willUse(join(nativeDirectory, part), true);
  const line = unlessUnreachable(() => `${sha256(readFileSync(join(nativeDirectory, part)))} ${part}`);
  return line !== undefined && built?.includes(line) === true;
}

export function preloadPath(name: Preload): string {
  const part = `${libcOf(findBash())}/${name}`;
  if (!isAsBuilt(part)) throw brokenHelper(name);
  return join(nativeDirectory, part);
}

export function openPreload(name: Preload): number {
  return openSync(preloadPath(name), 'r');
}

/** Every native part that this machine needs and that is missing or damaged. */
export function brokenParts(): string[] {
  const libraries = [
    `${libcOf(process.execPath)}/addon.node`,
    ...PRELOADS.map((name) => `${libcOf(findBash())}/${name}`),
  ];
  return ['agint-launcher', 'agint-client', ...libraries].filter((part) => !isAsBuilt(part));
}
