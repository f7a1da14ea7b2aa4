import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { packageDir, scratchDir } from './world.js';

/** A copy of the built package, for a test to take apart. */
export function copyPackage() {
  const copy = scratchDir();
  for (const part of ['package.json', 'bin', 'dist', 'install']) {
    cpSync(join(packageDir, part), join(copy, part), { recursive: true });
  }
  symlinkSync(join(packageDir, 'node_modules'), join(copy, 'node_modules'));
  return copy;
}
