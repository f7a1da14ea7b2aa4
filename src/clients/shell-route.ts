import { constants, fstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UNREACHABLE, unless } from '../base/expected.js';
import { withDescriptor } from '../base/look.js';
import type { Environment, Places } from '../boundary/places.js';
import { privateDirs } from '../boundary/private-dirs.js';
import { callingClient } from './client.js';
import { type ClientFile, unwrapClaudeCode, unwrapGemini } from './preambles.js';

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
  const { command = text, shown, clientFiles = [] } = unwrap?.(text, env, places) ?? {};
  // The clients cope with a missing file, and a failed command writes none. Its own status must stand.
  const forEachFile = (copy: typeof copyIn) => (): void => {
    for (const file of clientFiles)
      unless([...UNREACHABLE, 'EEXIST', 'ENXIO', 'ERR_FS_EISDIR'], () => copy(file, privateDirs(places).tmp));
  };
  return { client, command, shown, prepare: forEachFile(copyIn), finish: forEachFile(copyBack) };
}

// Commands can plant anything in the private /tmp. So files are only ever created, and links are never followed.
function copyIn({ host, name, kind }: ClientFile, tmp: string): void {
  rmSync(join(tmp, name), { force: true });
  if (kind !== 'in') return;
  mkdirSync(tmp, { recursive: true, mode: 0o700 });
  createFile(join(tmp, name), readPlainFile(host, LARGEST_SNAPSHOT));
}

function copyBack({ host, name, kind }: ClientFile, tmp: string): void {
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
  return withDescriptor(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK, (descriptor) => {
    const status = fstatSync(descriptor);
    return status.isFile() && status.nlink === 1 && status.size <= limit ? readFileSync(descriptor) : Buffer.alloc(0);
  });
}
