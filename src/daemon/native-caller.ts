// Serves the native client, by the same functions that agint-bash and the hook run in a process of their own.
import { fstatSync, readFileSync, readSync } from 'node:fs';
import { constants } from 'node:os';
import { EXIT_FAILURE, EXIT_USAGE } from '../base/exit-status.js';
import { type Environment, stateDirOf } from '../boundary/places.js';
import { clientNamed } from '../clients/client.js';
import { answerMessage } from '../clients/hook.js';
import { planLaunch } from '../clients/launch.js';
import { takeBytes } from '../engine/daemon/channel.js';
import type { DaemonMessage, Invoke } from '../engine/daemon/protocol.js';
import { openGuard } from '../engine/guard.js';
import type { Verdict } from '../policy/verdict.js';
import { terminalAmong } from '../sandbox/streams.js';
import { hasPerson, isTerminal, isYes, QUESTION, reasonsToAsk } from '../shell/confirm.js';
import { parseInvocation } from '../shell/invocation.js';
import { plainScript } from '../shell/script.js';
import { type Ending, isInteractive, serveInvocation } from '../shell/serve.js';
import { type Connection, Declined, OTHER_WORKSPACE } from './connection.js';

/** What the native client was started with. */
interface CommandLine {
  cwd: string;
  env: Environment;
  /** The arguments exactly as they were given. */
  rawArgs: Buffer[];
}

/** A longer text may take long to judge, and would hold up every other caller meanwhile. */
const LONGEST_TEXT = 32 * 1024;
/** The settings that name files. */
const NAMES_A_PATH =
  /^(?:HOME|TMPDIR|AGINT_(?:BOUNDARY|SHADOW_BOUNDARY|HOME|STATE_DIR|BWRAP|CGROUP)|(?:XDG_[A-Z]+|DSH|CODEX|GEMINI_CLI)_HOME|CLAUDE_[A-Z]+_DIR|GIT_CONFIG_(?:GLOBAL|SYSTEM))$/;
/** A relative path, or one that each process resolves to something of its own. */
const DEPENDS_ON_PROCESS = /^(?:[^/]|\/proc\/|\/dev\/(?:fd\/|std))/;

export async function serveNativeCaller(
  connection: Connection,
  { program, count, umask }: Extract<Invoke, { count: number }>,
  file: number,
): Promise<DaemonMessage> {
  const given = parseCommandLine(takeBytes(file), count);
  const parent = connection.traits?.parent ?? 0;
  const line = program === 'client-shell' ? throughLauncher(given, parent) : given;
  if (namesOwnPaths(line.env)) throw new Declined('a setting holds a relative path');
  if (stateDirOf(line.env) !== connection.daemon.stateDir) throw new Declined('other state directory');
  return exitWith(
    await (program === 'agint-guard' ? serveHook(connection, line, parent) : serveCommand(connection, line, umask)),
  );
}

/** A command, a script or stdin. */
async function serveCommand(
  connection: Connection,
  { cwd, env, rawArgs }: CommandLine,
  umask: number,
): Promise<Ending> {
  const args = rawArgs.map(String);
  const invocation = parseInvocation(args);
  const { mode, operand } = invocation;
  if (mode === 'help' || mode === 'version') throw new Declined('not a command');
  // The caller answers while the boundary is read.
  const [[input, output, errors], guard] = await Promise.all([connection.streams(), openGuard({ cwd, env })]);
  if (guard.places.workspace !== connection.daemon.workspace) throw new Declined(OTHER_WORKSPACE);
  const script = mode === 'script' ? plainScript(guard, args[operand] ?? '') : undefined;
  if (mode === 'script' && !script) throw new Declined('not a plain file');
  if (rawArgs.reduce((sum, { length }) => sum + length, script?.stats.size ?? 0) > LONGEST_TEXT)
    throw new Declined('long text');
  if (isInteractive(invocation, [input, output, errors])) throw new Declined('not a command');
  // Ctrl-Z and resizing are passed on to a session by src/engine/daemon/client.ts.
  if (env.AGINT_SESSION && terminalAmong([input, output, errors]) !== undefined)
    throw new Declined('a session at a terminal');
  if (mode === 'stdin' && isTerminal(input)) throw new Declined('not a plain file');
  const stdio: [number, number, number] = [mode === 'stdin' ? await wholeInput(connection) : input, output, errors];

  take(connection, EXIT_FAILURE);
  return serveInvocation({
    ...{ args, env, stdio, umask, script, say: connection.say, signal: connection.cancellation.signal },
    guard: () => guard,
    bytesOf: (index) => rawArgs[index] as Buffer,
    confirm: (verdict) => (hasPerson(stdio) ? confirm(connection, verdict) : undefined),
    onStart: connection.attach,
    submit: connection.execute,
  });
}

async function serveHook(connection: Connection, { cwd, env, rawArgs }: CommandLine, parent: number): Promise<Ending> {
  const [command, name = '', option, routeDirectory] = rawArgs.map(String);
  const isPlain =
    rawArgs.length === 2 || (rawArgs.length === 4 && option === '--route' && routeDirectory?.startsWith('/'));
  if (command !== 'hook' || !isPlain) throw new Declined('not a hook');
  const hook = { client: clientNamed(name), routeDirectory, env, cwd, parent };
  const file = await wholeInput(connection);
  // The file is the caller's stdin by now, so its position is left at the start.
  const bytes = Buffer.alloc(fstatSync(file).size);
  readSync(file, bytes, 0, bytes.length, 0);

  take(connection, EXIT_USAGE);
  const { stdout, stderr, status } = await answerMessage(hook, new TextDecoder().decode(bytes));
  connection.say(stdout, 1);
  connection.say(stderr);
  return status;
}

function take(connection: Connection, failureStatus: number): void {
  connection.take(failureStatus);
  // Before its command has started, the caller's own process would die of a signal at once.
  connection.onInterrupt = (signal) => connection.channel.post(exitWith(signal));
}

function exitWith(ending: Ending): DaemonMessage {
  const [status, signal] = typeof ending === 'number' ? [ending, 0] : [0, constants.signals[ending]];
  return { type: 'exit', status, signal };
}

/** Has the caller read its stdin to the end, and gives the file that holds it. */
async function wholeInput(connection: Connection): Promise<number> {
  const [file] = (await connection.ask({ type: 'read-all' })).descriptors;
  if (file === undefined) throw new Declined('not a plain file');
  if (fstatSync(file).size > LONGEST_TEXT) throw new Declined('long text');
  return file;
}

async function confirm(connection: Connection, verdict: Verdict): Promise<boolean> {
  connection.say(reasonsToAsk(verdict) + QUESTION);
  const [answer] = (await connection.ask({ type: 'read-line' })).descriptors;
  return answer !== undefined && isYes(readFileSync(answer, 'utf8'));
}

/** `bytes` are the directory, `count` arguments and the variables, each ended by NUL. */
function parseCommandLine(bytes: Buffer, count: number): CommandLine {
  const [cwd, ...rawArgs] = bytes
    .toString('latin1')
    .split('\0', count + 1)
    .map((word) => Buffer.from(word, 'latin1'));
  const env: Record<string, string> = Object.create(null);
  for (const variable of bytes
    .toString()
    .split('\0')
    .slice(count + 1)) {
    const equals = variable.indexOf('=');
    if (equals > 0) env[variable.slice(0, equals)] ??= variable.slice(equals + 1);
  }
  return { cwd: String(cwd), env, rawArgs };
}

function throughLauncher(line: CommandLine, parent: number): CommandLine {
  const [routeDirectory = '', ...given] = line.rawArgs.map(String);
  const { args, env } = planLaunch(routeDirectory, given, { env: line.env, cwd: line.cwd, parent });
  // The arguments are mostly the last of those given, whose own bytes are kept. The launcher may also write new ones.
  const rawArgs = args.map((arg, i) => {
    const raw = line.rawArgs.at(i - args.length);
    return raw?.toString() === arg ? raw : Buffer.from(arg);
  });
  return { cwd: line.cwd, env: { ...line.env, ...env }, rawArgs };
}

/** Whether the daemon would read a setting otherwise than the caller's own process. */
function namesOwnPaths(env: Environment): boolean {
  const isPath = (name: string): boolean => NAMES_A_PATH.test(name) && `${name}=${env[name]}` !== 'AGINT_CGROUP=none';
  return Object.keys(env).some((name) => isPath(name) && DEPENDS_ON_PROCESS.test(env[name] ?? ''));
}
