// How src/native/preload gets into every dynamically linked program of a sandbox.
import { existsSync } from 'node:fs';
import { libcOf } from '../base/native-parts.js';
import { preloadPath } from './preload.js';
import { findBash } from './requirements.js';

const LIBRARY = '/etc/agint/preload.so';
// AddressSanitizer's shared runtime aborts unless the first library is named like itself, and its static one aborts if
// a mapped file is. A symlink's name satisfies the one and does not show to the other.
const LINK = '/etc/agint/before-libclang_rt.asan.so';

// Nix patches its loader to read a file of its own.
const LISTS = ['/etc/ld.so.preload', ...(existsSync('/nix/store') ? ['/etc/ld-nix.so.preload'] : [])];

export const PRELOAD_FILES: Record<string, string> = Object.fromEntries(LISTS.map((path) => [path, `${LINK}\n`]));

export function preloadArguments(): string[] {
  return ['--ro-bind', preloadPath('preload.so'), LIBRARY, '--symlink', LIBRARY, LINK];
}

/** musl's loader does not read /etc/ld.so.preload. */
export function preloadVariables(): string[] {
  return libcOf(findBash()) === 'musl' ? [`LD_PRELOAD=${LINK}`] : [];
}
