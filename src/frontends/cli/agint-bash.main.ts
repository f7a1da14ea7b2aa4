import { writeSync } from 'node:fs';
import { constants } from 'node:os';
import { EXIT_DENIED, EXIT_FAILURE, EXIT_USAGE } from '../../base/exit-status.js';
import { errorCode, Failure } from '../../base/failure.js';
import { packageVersion } from '../../base/package.js';
import { printable } from '../../base/text.js';
import { check } from '../../engine/check.js';
import { type RunRequest, run } from '../../engine/execute.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { judge } from '../../engine/judge.js';
import { failureMessage, refusalMessage } from '../../engine/messages.js';
import type { RunningSandbox } from '../../sandbox/request.js';
import { callingClient } from '../clients/client.js';
import { clientRoute } from '../clients/shell-route.js';
import { confirmAtTerminal, isTerminal } from './confirm.js';
import { type Invocation, parseInvocation, UsageError } from './invocation.js';
import { rawArgument, readScript, readToEnd } from './script.js';

const HELP = `Usage: agint-bash [OPTION]... -c COMMAND [NAME [ARGUMENT]...]
       agint-bash [OPTION]... [SCRIPT [ARGUMENT]...]

Judges a command against the security boundary, logs the decision, and runs
it with bash in a sandbox. The options are bash's own; no start-up file is read.
On a terminal or with -i it is an interactive shell; type :help there.

Exit status: the command's own; 124 time limit; 125 our own failure; 126 denied.
Settings:    AGINT_BOUNDARY, AGINT_WORKSPACE, AGINT_HOME, AGINT_STATE_DIR,
             AGINT_PROFILE, AGINT_SESSION, AGINT_RECORD
See also:    agint-bash(1), agint-guard --help
`;

const FORWARDED: NodeJS.Signals[] = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];

/** An exit code, or the signal to die of. */
type Ending = number | NodeJS.Signals;

function say(message: string, descriptor: number = 2): void {
  try {
    if (message) writeSync(descriptor, message);
  } catch {
    // Nobody is listening, and the status must still be right.
  }
}

async function main(args: string[]): Promise<Ending> {
  const invocation = parseInvocation(args);
  const { mode, operand, options } = invocation;
  if (mode === 'help' || mode === 'version') {
    say(mode === 'help' ? HELP : `agint-bash ${packageVersion()}\n`, 1);
    return 0;
  }
  if (process.platform !== 'linux') {
    throw new Failure('commands can run only on Linux, where the sandbox is', 'use a Linux machine, VM or WSL 2');
  }
  const guard = await openGuard();
  if (mode === 'script') return runScript(guard, args.slice(operand), options);
  if (mode === 'command') return runCommand(guard, args.slice(operand), options);
  if (invocation.interactive || (isTerminal(0) && isTerminal(2))) return runInteractive(guard, args, invocation);
  return runAttached(guard, {
    source: { from: 'stdin', text: readToEnd(0) },
    options,
    arguments: ['bash', ...args.slice(operand)],
  });
}

async function runCommand(guard: Guard, given: string[], options: Invocation['options']): Promise<Ending> {
  const [original = '', ...rest] = given;
  const { command, client, shown, readOnly, prepare, finish } = clientRoute(original, guard.env, guard.places);
  const text = command === original ? rawArgument(given.length) : Buffer.from(command);
  prepare();
  try {
    return await runAttached(guard, {
      source: { from: 'argument', text },
      options,
      arguments: rest,
      client,
      shown,
      readOnly,
    });
  } finally {
    finish();
  }
}

/** The script is read outside the sandbox, so that read is judged first. */
async function runScript(guard: Guard, given: string[], options: Invocation['options']): Promise<Ending> {
  const [path = ''] = given;
  const reading = { tool: 'read', input: { path } };
  const checked = check(guard, reading);
  if (checked.verdict.decision === 'deny') {
    say(refusalMessage(judge(guard, reading, {}, checked)));
    return EXIT_DENIED;
  }
  let text: Buffer;
  try {
    text = readScript(path);
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: 'No such file or directory',
      EISDIR: 'Is a directory',
      EACCES: 'Permission denied',
    };
    say(`agint-bash: ${printable(path)}: ${causes[errorCode(error) ?? ''] ?? errorCode(error)}\n`);
    return errorCode(error) === 'ENOENT' ? 127 : 126;
  }
  return runAttached(guard, { source: { from: 'file', text }, options, arguments: given });
}

async function runInteractive(guard: Guard, args: string[], { operand, options }: Invocation): Promise<Ending> {
  const [{ runShell }, { explainVerdict }] = await Promise.all([
    import('../terminal/shell.js'),
    import('./explain.js'),
  ]);
  return runShell(guard, {
    options: options.words,
    arguments: ['bash', ...args.slice(operand)],
    client: callingClient(guard.env),
    readOnly: Boolean(guard.env.AGINT_READ_ONLY),
    inheritsPrompt: args.slice(0, operand).includes('--norc'),
    explain: explainVerdict,
  });
}

/** Runs on our own streams, and passes on our signals. */
async function runAttached(guard: Guard, request: Omit<RunRequest, 'stdio' | 'notify'>): Promise<Ending> {
  const { exitCode, signal } = await run(guard, {
    ...request,
    stdio: [0, 1, 2],
    notify: say,
    // An agent that has been given a terminal could answer its own question.
    confirm: request.client ? undefined : confirmAtTerminal,
    onStart(sandbox: RunningSandbox): void {
      for (const name of FORWARDED) process.on(name, () => sandbox.signal(name));
    },
  });
  return signal ?? exitCode;
}

function end(ending: Ending): never {
  if (typeof ending === 'number') process.exit(ending);
  // Removing a signal's last listener restores its default action, also for those that Node ignores.
  if (ending !== 'SIGKILL') process.on(ending, () => undefined).removeAllListeners(ending);
  process.kill(process.pid, ending);
  process.exit(128 + constants.signals[ending]);
}

main(process.argv.slice(2)).then(end, (error: unknown) => {
  say(failureMessage('agint-bash', error));
  end(error instanceof UsageError ? EXIT_USAGE : EXIT_FAILURE);
});
