// The log's lines of `agint-guard doctor`. They read only the log's end, and write nothing.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../base/failure.js';
import type { Finding } from '../base/finding.js';
import { readHead, readKey } from './head.js';
import { dayFile, headFile, keyFile, listDays, logDirectory } from './layout.js';
import { dayLines } from './lines.js';
import { withReadLock } from './lock.js';

export function diagnoseLog(stateDir: string): Finding[] {
  try {
    return [diagnoseFiles(stateDir), diagnoseHead(stateDir)];
  } catch (error) {
    const fix = `make ${stateDir} yours, or set AGINT_STATE_DIR to a directory that is`;
    return [{ name: 'log', status: 'fail', detail: `it cannot be used: ${messageOf(error)}`, fix }];
  }
}

function diagnoseFiles(stateDir: string): Finding {
  const lastFile = listDays(stateDir)
    .slice(-1)
    .map((day) => dayFile(stateDir, day));
  const directory = logDirectory(stateDir);
  const paths = [directory, headFile(stateDir), keyFile(stateDir), ...lastFile].filter((path) => existsSync(path));
  let nearest = directory;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  // access() calls an append-only file writable, which is all that a writer needs.
  for (const path of [nearest, ...paths]) accessSync(path, constants.W_OK);

  const open = process.platform === 'win32' ? undefined : paths.find((path) => statSync(path).mode & 0o077);
  if (open) return { name: 'log', status: 'warn', detail: `${open} is not private`, fix: `run: chmod go= ${open}` };
  return { name: 'log', status: 'ok', detail: `${directory} is writable and private` };
}

function diagnoseHead(stateDir: string): Finding {
  const name = 'log head';
  const key = readKey(stateDir);
  if (!key && listDays(stateDir).length === 0) return { name, status: 'ok', detail: 'nothing has been logged yet' };
  const head = withReadLock(stateDir, (descriptor) => key && descriptor !== undefined && readHead(descriptor, key));
  if (head) {
    const ending = `${head.hash}"}`;
    const [last] = dayLines(stateDir, head.day, Math.max(0, head.size - ending.length - 1), head.size);
    if (head.size === 0 || last?.bytes.toString() === ending) {
      return { name, status: 'ok', detail: `it is signed, and the log reaches its record ${head.seq}` };
    }
  }
  const detail = head ? 'the log does not end as its signed head says' : 'the signed head is missing or altered';
  return { name, status: 'fail', detail, fix: 'run: agint-guard log verify' };
}
