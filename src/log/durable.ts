// Files and directories that last through a power cut.
import { constants, fsyncSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { withDescriptor } from '../base/look.js';

export const PRIVATE_FILE = 0o600;

/** Makes a private directory and its parents. */
export function makeDirectory(directory: string): void {
  const first = mkdirSync(directory, { recursive: true, mode: 0o700 });
  for (let made = directory; first && made.length >= first.length; made = dirname(made)) syncDirectory(dirname(made));
}

export function syncDirectory(directory: string): void {
  if (process.platform === 'win32') return; // there a directory cannot be synced
  withDescriptor(directory, constants.O_RDONLY, fsyncSync);
}

/** Writes a private file that appears whole or not at all. */
export function writeDurably(file: string, content: string | Buffer): void {
  makeDirectory(dirname(file));
  const draft = `${file}.${process.pid}.draft`;
  writeFileSync(draft, content, { mode: PRIVATE_FILE, flush: true });
  renameSync(draft, file);
  syncDirectory(dirname(file));
}
