import { closeSync, constants, fstatSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UNREACHABLE, unless } from '../base/expected.js';
import type { Environment, Places } from '../boundary/places.js';
import { privateDirs } from '../boundary/private-dirs.js';
import { callingClient } from './client.js';
import { type Handover, unwrapClaudeCode, unwrapGemini } from './preambles.js';

const LONGEST_PATH = 4096;
const LARGEST_SNAPSHOT = 16 * 2 ** 20;

export interface ShellRoute {
  client: string | null;
  /** The text to judge and run. */
  command: string;
  /** The model's own command, when the client wrapped it. */
  shown?: string | undefined;
  /** Call before the command runs, and `finish` after it whatever happened. */
  prepare(): void;
  finish(): void;
}

/** What `agint-bash -c` must do for the client that called it. */
export function clientRoute(text: string, env: Environment, places: Places): ShellRoute {
  const client = callingClient(env);
  const unwrap = client === 'claude-code' ? unwrapClaudeCode : client === 'gemini' ? unwrapGemini : undefined;
  const { command = text, shown, handovers = [] } = unwrap?.(text, env, places) ?? {};
  return {
    client,
    command,
    shown,
    // The clients cope with a missing file, and a failed command writes none. Its own status must stand.
    prepare(): void {
      for (const handover of handovers)
        unless([...UNREACHABLE, 'EEXIST', 'ENXIO', 'ERR_FS_EISDIR'], () => handIn(handover, privateDirs(places).tmp));
    },
    finish(): void {
      for (const handover of handovers)
        unless([...UNREACHABLE, 'EEXIST', 'ENXIO', 'ERR_FS_EISDIR'], () => handBack(handover, privateDirs(places).tmp));
    },
  };
}

// Commands can plant anything in the private /tmp. So files are only ever created, and links are never followed.
function handIn({ host, name, kind }: Handover, tmp: string): void {
  rmSync(join(tmp, name), { force: true });
  if (kind !== 'in') return;
  mkdirSync(tmp, { recursive: true, mode: 0o700 });
  createFile(join(tmp, name), readPlainFile(host, LARGEST_SNAPSHOT));
}

function handBack({ host, name, kind }: Handover, tmp: string): void {
  try {
    if (kind === 'blank') createFile(host, '');
    if (kind === 'directory') {
      const line = readPlainFile(join(tmp, name), LONGEST_PATH).toString();
      if (/^\/[^\n\0]*\n$/.test(line)) createFile(host, line);
    }
  } finally {
    rmSync(join(tmp, name), { force: true });
  }
}

function createFile(path: string, content: string | Buffer): void {
  writeFileSync(path, content, { flag: 'wx', mode: 0o600 });
}

function readPlainFile(path: string, limit: number): Buffer {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const status = fstatSync(descriptor);
    return status.isFile() && status.nlink === 1 && status.size <= limit ? readFileSync(descriptor) : Buffer.alloc(0);
  } finally {
    closeSync(descriptor);
  }
}
