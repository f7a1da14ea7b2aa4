import { accessSync, constants } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Environment } from '../boundary/places.js';

export function bashOnPath(env: Environment): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((directory) => resolve(directory, 'bash'))
    .find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
