// How src/native/preload gets into every dynamically linked program of a sandbox.
import { closeSync } from 'node:fs';
import { join } from 'node:path';
import { nativeDirectory } from '../base/native.js';
import { openPreload } from './preload.js';

const LIBRARY = '/etc/agint/preload.so';
// AddressSanitizer's shared runtime aborts unless the first library is named like itself, and its static one aborts if
// a mapped file is. A symlink's name satisfies the one and does not show to the other.
const LINK = '/etc/agint/before-libclang_rt.asan.so';

export const PRELOAD_FILES: Record<string, string> = { '/etc/ld.so.preload': `${LINK}\n` };

export function preloadArguments(): string[] {
  closeSync(openPreload('preload.so')); // a damaged one would crash every program
  return ['--ro-bind', join(nativeDirectory, 'preload.so'), LIBRARY, '--symlink', LIBRARY, LINK];
}
