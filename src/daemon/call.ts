// What the native client was started with, and whether the daemon would read it as the client's own process would.
import type { Environment } from '../boundary/places.js';
import type { Ending } from '../shell/serve.js';

export interface NativeCall {
  cwd: string;
  args: string[];
  env: Environment;
  /** The arguments exactly as they were given. */
  rawArgs: Buffer[];
}

/** The work, with the status for a caller whose daemon dies at it. Or the reason why the caller is to do it itself. */
export type Offer = { failureStatus: number; serve(): Promise<Ending>; release?(): void } | string;

/** A longer text may take long to judge, and would hold up every other caller meanwhile. */
export const LONGEST_TEXT = 32 * 1024;

/** The settings that name files. */
const NAMES_A_PATH =
  /^(?:HOME|TMPDIR|AGINT_(?:BOUNDARY|SHADOW_BOUNDARY|HOME|STATE_DIR|BWRAP|CGROUP)|(?:XDG_[A-Z]+|DSH|CODEX|GEMINI_CLI)_HOME|CLAUDE_[A-Z]+_DIR|GIT_CONFIG_(?:GLOBAL|SYSTEM))$/;
/** A relative path, or one that each process resolves to something of its own. */
const DEPENDS_ON_PROCESS = /^(?:[^/]|\/proc\/|\/dev\/(?:fd\/|std))/;

/** `bytes` are the directory, `count` arguments and the variables, each ended by NUL. */
export function parseCall(bytes: Buffer, count: number): NativeCall {
  const words: Buffer[] = [];
  let start = 0;
  while (words.length <= count) {
    const end = bytes.indexOf(0, start);
    words.push(bytes.subarray(start, end));
    start = end + 1;
  }
  const env: Record<string, string> = Object.create(null);
  for (const variable of bytes.toString('utf8', start).split('\0')) {
    const equals = variable.indexOf('=');
    if (equals > 0) env[variable.slice(0, equals)] ??= variable.slice(equals + 1);
  }
  const [cwd = '', ...args] = words.map(String);
  return { cwd, args, env, rawArgs: words.slice(1) };
}

export function namesOwnPaths(env: Environment): boolean {
  const isPath = (name: string): boolean => NAMES_A_PATH.test(name) && `${name}=${env[name]}` !== 'AGINT_CGROUP=none';
  return Object.keys(env).some((name) => isPath(name) && DEPENDS_ON_PROCESS.test(env[name] ?? ''));
}
