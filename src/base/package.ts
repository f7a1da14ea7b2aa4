import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const packageRoot: string = join(import.meta.dirname, '..', '..');

export function packageVersion(): string {
  return JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')).version;
}
