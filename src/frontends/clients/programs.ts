import { delimiter, resolve } from 'node:path';
import { isExecutable } from '../../base/programs.js';
import type { Environment } from '../../boundary/places.js';

export function bashOnPath(env: Environment): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((directory) => resolve(directory, 'bash'))
    .find(isExecutable);
}
