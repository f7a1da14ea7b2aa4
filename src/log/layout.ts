// Where the log and what belongs to it lie in the state directory.
import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode } from '../base/failure.js';

export const PRIVATE_FILE = 0o600;

export const logDirectory = (stateDir: string): string => join(stateDir, 'agint_evolution', 'evolution-log');
export const dayFile = (stateDir: string, day: string): string => join(logDirectory(stateDir), `${day}.jsonl`);
export const headFile = (stateDir: string): string => join(stateDir, 'log.head');
export const keyFile = (stateDir: string): string => join(stateDir, 'log.key');

/** The days that have a file, oldest first. */
export function listDays(stateDir: string): string[] {
  const names = unlessMissing(() => readdirSync(logDirectory(stateDir))) ?? [];
  return names.flatMap((name) => /^(\d{4}-\d\d-\d\d)\.jsonl$/.exec(name)?.[1] ?? []).sort();
}

export function unlessMissing<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Makes a private directory and its parents, to last through a power cut. */
export function makeDirectory(directory: string): void {
  const first = mkdirSync(directory, { recursive: true, mode: 0o700 });
  for (let made = directory; first && made.length >= first.length; made = dirname(made)) syncDirectory(dirname(made));
}

export function syncDirectory(directory: string): void {
  if (process.platform === 'win32') return; // there a directory cannot be synced
  const descriptor = openSync(directory, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Writes a private file that appears whole or not at all. */
export function writeDurably(file: string, content: string): void {
  makeDirectory(dirname(file));
  const draft = `${file}.${process.pid}.draft`;
  writeFileSync(draft, content, { mode: PRIVATE_FILE, flush: true });
  renameSync(draft, file);
  syncDirectory(dirname(file));
}
