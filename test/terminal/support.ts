// A real pty with a terminal emulator on it.
import xterm from '@xterm/headless';
import { spawn } from 'node-pty';
import { onTestFinished } from 'vitest';
import { agintBash } from '../support/world.js';

export const PROMPT = /\[(\d+)\] \$$/;
export const [UP, LEFT] = ['\x1b[A', '\x1b[D'];
export const paste = (text) => `\x1b[200~${text}\x1b[201~`;

const PATIENCE_MS = 60_000;

export function openTerminal(world, { program = agintBash, args = [], env = {}, cols = 200, rows = 40 } = {}) {
  const emulator = new xterm.Terminal({ cols, rows, allowProposedApi: true, scrollback: 5000 });
  const options = { cols, rows, cwd: world.workspace, env: { TERM: 'xterm', ...world.env, ...env }, ...world.user.ids };
  const child = spawn(program, args, options);
  let onChange = () => undefined;
  let [raw, hasExited] = ['', false];
  child.onData((data) =>
    emulator.write(data, () => {
      raw += data;
      onChange();
    }),
  );
  emulator.onData((answer) => child.write(answer));
  const exited = new Promise((resolve) =>
    child.onExit((ending) => {
      hasExited = true;
      emulator.write('', () => resolve(ending));
    }),
  );
  onTestFinished(async () => {
    if (!hasExited) child.kill('SIGHUP');
    await exited;
  });

  const terminal = {
    emulator,
    exited,
    pid: child.pid,
    raw: () => raw,
    type: (keys) => child.write(keys),
    resize(columns, lines) {
      emulator.resize(columns, lines);
      child.resize(columns, lines);
    },
    /** What is on the screen and above it, with wrapped lines joined. */
    screen() {
      const { active } = emulator.buffer;
      const lines = Array.from({ length: active.length }, (_, index) => active.getLine(index));
      const text = lines.map((line) => (line.isWrapped ? '' : '\n') + line.translateToString(true)).join('');
      return text.replace(/ +$/gm, '').trim();
    },
    until: (wanted) =>
      new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(new Error(`no ${wanted} in:\n${terminal.screen()}`)), PATIENCE_MS);
        onChange = () => {
          const screen = terminal.screen();
          if (!(typeof wanted === 'function' ? wanted(screen) : screen.match(wanted))) return;
          clearTimeout(timer);
          resolve(screen);
        };
        onChange();
      }),
    /** Clears the screen, types, and waits for something to show. */
    async press(keys, wanted) {
      emulator.clear();
      child.write(keys);
      return terminal.until(wanted);
    },
    /** Types, and waits for a prompt on a later line. `output` is what lies between the first line and that prompt. */
    async finish(keys) {
      const lines = (await terminal.press(keys, /\n.*\[\d+\] \$$/)).split('\n');
      return { output: lines.slice(1, -1).join('\n'), status: Number(PROMPT.exec(lines.at(-1))[1]) };
    },
    run: (command) => terminal.finish(`${command}\r`),
    output: async (command) => (await terminal.run(command)).output,
  };
  return terminal;
}

export async function openShell(world, options) {
  const terminal = openTerminal(world, options);
  await terminal.until(PROMPT);
  return terminal;
}

export const decisions = (world) => world.records().filter(({ type }) => type === 'decision');
