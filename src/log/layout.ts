// Where the log and what belongs to it lie in the state directory.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../base/expected.js';

export const logDirectory = (stateDir: string): string => join(stateDir, 'agint_evolution', 'evolution-log');
export const dayFile = (stateDir: string, day: string): string => join(logDirectory(stateDir), `${day}.jsonl`);
export const headFile = (stateDir: string): string => join(stateDir, 'log.head');
export const keyFile = (stateDir: string): string => join(stateDir, 'log.key');

/** The days that have a file, oldest first. */
export function listDays(stateDir: string): string[] {
  const names = unlessMissing(() => readdirSync(logDirectory(stateDir))) ?? [];
  return names.flatMap((name) => /^(\d{4}-\d\d-\d\d)\.jsonl$/.exec(name)?.[1] ?? []).sort();
}
