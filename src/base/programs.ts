import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { unlessUnreachable } from './expected.js';
import { isWithin } from './paths.js';

const SYSTEM_PATH = ['/usr/bin', '/bin', '/usr/local/bin', '/usr/sbin', '/sbin'];

/**
 * Finds a program to run outside the sandbox: in the system's directories first, then on `searchPath`.
 * Whatever lies in an `untrusted` tree is passed over, since an agent could have put it there.
 */
export function findHostProgram(name: string, searchPath: string | undefined, untrusted: string[]): string | undefined {
  const isTrusted = (path: string): boolean => !untrusted.some((tree) => isWithin(realpathSync(path), tree));
  const directories = [...SYSTEM_PATH, ...(searchPath?.split(':') ?? [])].filter(isAbsolute);
  const found = directories.find((directory) => {
    const candidate = join(directory, name);
    return isExecutable(candidate) && isTrusted(directory) && isTrusted(candidate);
  });
  return found && join(found, name);
}

export function isExecutable(path: string): boolean {
  const check = (): boolean => {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  };
  return unlessUnreachable(check) === true;
}
