// The text that Claude Code and Gemini CLI put around the model's command, and the host files that it names.
// No host file is mounted. The text is pointed at the sandbox's own /tmp, and what the client needs is copied.
import { basename, dirname, join } from 'node:path';
import { escapeRegExp } from '../base/text.js';
import { type Environment, type Places, realPath } from '../boundary/places.js';
import { clientDirectory } from './client.js';

/** A host file of the client's, and the name that stands for it in the sandbox's /tmp. */
export interface ClientFile {
  host: string;
  name: string;
  /** `in`: the command reads it. `directory`: it gets a path back. `blank`: the client needs only that it exists. */
  kind: 'in' | 'directory' | 'blank';
}

export interface Unwrapped {
  command: string;
  shown?: string;
  clientFiles: ClientFile[];
}

const PATH_WORD = String.raw`(?:'[^']*'|"[^"$\x60\\]*"|[^\s'"\\$\x60;&|<>()]+)`;
const SNAPSHOT_NAME = /^snapshot-bash-[\w-]+\.sh$/;

const CLAUDE_TAIL = new RegExp(String.raw`(?: \\?< /dev/null)? && pwd -P >\| (${PATH_WORD})$`);
const CLAUDE_SOURCE = new RegExp(`^source (${PATH_WORD})`);
const CLAUDE_SNAPSHOT_TARGET = new RegExp(`^[ \\t]*SNAPSHOT_FILE=(${PATH_WORD})$`, 'm');
const CLAUDE_EVAL = ' && eval ';

const GEMINI_HEAD = new RegExp(String.raw`^(shopt -u [a-z ]+; _bgpids_file=)(${PATH_WORD})(\n\(\n *trap .*\n)`);
const GEMINI_TAIL = '\n)\n__code=$?\nexit $__code';

export function unwrapClaudeCode(text: string, env: Environment, places: Places): Unwrapped | undefined {
  const settings = clientDirectory('claude-code', env);
  const tail = CLAUDE_TAIL.exec(text);
  const start = text.indexOf(CLAUDE_EVAL);
  if (!tail || start === -1) return unwrapSnapshotScript(text, settings);

  const cwdFile = unquote(tail[1] as string);
  if (!/^claude-[0-9a-f]+-cwd$/.test(basename(cwdFile)) || !isTemporary(dirname(cwdFile), env, places))
    return undefined;
  const name = basename(cwdFile);
  const clientFiles: ClientFile[] = [{ host: cwdFile, name, kind: 'directory' }];

  // Its stand-in for rm lives in the host's home, which the sandbox does not show.
  const rmGuard = new RegExp(`${escapeRegExp(join(settings, 'rm-guard'))}/[\\w.-]+(/rm\\b)?`, 'g');
  const preamble = text
    .slice(0, start)
    .replace(rmGuard, (_path, program) => (program ? '/bin/rm' : '/dev/null'))
    .replace(CLAUDE_SOURCE, (source, word) => {
      if (!isSnapshot(unquote(word), settings)) return source;
      clientFiles.push({ host: unquote(word), name: `${name}.sh`, kind: 'in' });
      return `source /tmp/${name}.sh`;
    });
  return {
    command: `${preamble}${text.slice(start, text.length - (tail[1] as string).length)}/tmp/${name}`,
    shown: literalWord(text.slice(start + CLAUDE_EVAL.length, tail.index)),
    clientFiles,
  };
}

// What this script writes stays inside: the host would source it unconfined if the route were ever lost.
function unwrapSnapshotScript(text: string, settings: string): Unwrapped | undefined {
  const host = unquote(CLAUDE_SNAPSHOT_TARGET.exec(text)?.[1] ?? '');
  if (!isSnapshot(host, settings)) return undefined;
  const name = basename(host);
  const command = text
    .replace(CLAUDE_SNAPSHOT_TARGET, `SNAPSHOT_FILE=/tmp/${name}`)
    .replace(/^[ \t]*source "[^"\n]*\/\.(?:bashrc|bash_profile|profile)" < \/dev\/null$/m, ':');
  return { command, clientFiles: [{ host, name, kind: 'blank' }] };
}

// The sandbox's process ids would name other processes on the host, so Gemini gets none.
export function unwrapGemini(text: string, env: Environment, places: Places): Unwrapped | undefined {
  const head = GEMINI_HEAD.exec(text);
  if (!head || !text.endsWith(GEMINI_TAIL)) return undefined;
  const [whole, before, word = '', after] = head;
  const host = unquote(word);
  const folder = dirname(host);
  const isPidFile = basename(host) === 'bgpids.tmp' && /^gemini-shell-\w+$/.test(basename(folder));
  if (!isPidFile || !isTemporary(dirname(realPath(folder)), env, places)) return undefined;
  const name = `${basename(folder)}-bgpids`;
  return {
    command: `${before}/tmp/${name}${after}${text.slice(whole.length)}`,
    shown: text.slice(whole.length, -GEMINI_TAIL.length),
    clientFiles: [{ host, name, kind: 'blank' }],
  };
}

function isSnapshot(path: string, settings: string): boolean {
  return dirname(path) === join(settings, 'shell-snapshots') && SNAPSHOT_NAME.test(basename(path));
}

function isTemporary(directory: string, env: Environment, { tmpDir }: Places): boolean {
  const known = [tmpDir, '/tmp', env.CLAUDE_CODE_TMPDIR || tmpDir];
  return directory.startsWith('/') && known.some((path) => realPath(path) === realPath(directory));
}

function unquote(pathWord: string): string {
  return /^['"]/.test(pathWord) ? pathWord.slice(1, -1) : pathWord;
}

/** The value of text that is one word with nothing to expand; anything else has no short form to show. */
function literalWord(text: string): string | undefined {
  let [value, end] = ['', 0];
  for (const [part, single, double, escaped] of text.matchAll(/'([^']*)'|"([^"$`\\]*)"|\\([^\n])|[\w@%+=:,./-]+/gy)) {
    value += single ?? double ?? escaped ?? part;
    end += part.length;
  }
  return end === text.length ? value : undefined;
}
