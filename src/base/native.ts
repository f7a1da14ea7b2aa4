import { join } from 'node:path';
import { Failure } from './failure.js';
import { packageRoot } from './package.js';

/** The functions of src/native/addon.c. */
export interface Addon {
  /** Waits for an exclusive lock, which the kernel releases when the descriptor closes. */
  lockFile(descriptor: number): void;
}

export const nativeDirectory: string = join(packageRoot, 'dist', 'native');

let loaded: Addon | undefined;

export function addon(): Addon {
  if (loaded) return loaded;
  const module = { exports: {} };
  try {
    process.dlopen(module, join(nativeDirectory, 'addon.node'));
  } catch {
    throw new Failure(
      'the native helper is not built (were install scripts disabled?)',
      `run: node ${join(packageRoot, 'install', 'build-native.mjs')}`,
    );
  }
  loaded = module.exports as Addon;
  return loaded;
}
