// The dsh plugin. It puts every tool call to `agint-guard hook dsh`, and routes the shells that dsh does not confine.
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { packageRoot } from '../../base/package.js';
import { routeFiles } from '../route.js';
import { askHook } from './ask-hook.js';
import { type AgintRules, ruleDifferences } from './dsh-rule-check.js';

interface Execution {
  name: string;
  arguments: unknown;
  agent?: { session: { header: { id?: string; cwd?: string } } };
}

type Gate = { kind: 'allow' } | { kind: 'ask' | 'deny'; reason: string };
type Spawn = (spec: { argv: readonly string[] }) => unknown;

interface Context {
  subprocess: Record<'spawn' | 'spawnTerminal', Spawn>;
  /** The plugins that are loaded. */
  registry?: { values(): Iterable<{ name?: string; fibers: Iterable<{ config?: { root?: unknown } }> }> };
  /** Earlier releases of dsh have no such service, and a session stays where it started. */
  get?(service: 'workingDirectory'): { ensure(agent: object): Promise<string> } | undefined;
  on(
    event: 'tools/pre-execute',
    listener: (call: Execution, next: () => Promise<Gate>) => Promise<Gate>,
    options: { prepend: true },
  ): void;
  /** Runs `start` once another plugin provides these services, if one ever does. */
  inject(services: ['agint.rules'], start: (context: { 'agint.rules': AgintRules }) => void): void;
  /** Runs `start`, and what it returns when the plugin is unloaded. */
  effect(start: () => () => void): void;
}

interface Shells {
  /** Whether the persistent tool's terminal was seen to start on our launcher. */
  terminalIsOurs: boolean;
}

export const name = 'agint-guard';
export const inject = ['subprocess'];

/** `route` is the directory that `agint-guard setup dsh` made. Without it, commands are judged but not sandboxed. */
export function apply(context: Context, config?: { route?: string }): void {
  const files = config?.route === undefined ? undefined : routeFiles(config.route);
  const hook: [string, ...string[]] = files
    ? [files.hook]
    : [process.execPath, join(packageRoot, 'bin/agint-guard'), 'hook', 'dsh'];
  const shells = files && routeBareShells(context, files.shell);
  context.inject(['agint.rules'], (services) => {
    ruleDifferences(services['agint.rules'], config?.route).then(
      (differences) => differences && console.error(`agint-guard: ${differences}`),
      (error: Error) => console.error(`agint-guard: agint-rules could not be checked: ${error.message}`),
    );
  });

  const judge = async (call: Execution, next: () => Promise<Gate>): Promise<Gate> => {
    const project = call.agent?.session.header.cwd ?? process.cwd();
    const message = {
      tool_name: call.name,
      tool_input: call.arguments ?? {},
      session_id: call.agent?.session.header.id,
      cwd: (call.agent && (await context.get?.('workingDirectory')?.ensure(call.agent))) ?? project,
      plugin_roots: pluginRoots(context),
      shell: files?.shell,
      shell_lasts: shells?.terminalIsOurs,
    };
    // dsh sets DSH_HOME for its shells, so the verdict must see it too.
    const env = { ...process.env, DSH_HOME: process.env.DSH_HOME || join(homedir(), '.dsh') };
    const answer = await askHook(hook, project, message, env);
    if (answer.action === 'deny') return { kind: 'deny', reason: answer.reason };
    // Other plugins still have their say, and the strictest wins.
    const others = await next();
    return answer.action === 'ask' && others.kind !== 'deny' ? { kind: 'ask', reason: answer.reason } : others;
  };
  // First, since a plugin that refuses a call, as agint-rules does, keeps it from those after it and so from our log.
  context.on('tools/pre-execute', judge, { prepend: true });
}

/** The folders in which plugins such as agint-wiki keep their files, by the plugins' names. */
function pluginRoots({ registry }: Context): Record<string, string> {
  const roots = [...(registry?.values() ?? [])].flatMap(({ name, fibers }) =>
    [...fibers].flatMap(({ config }) => (typeof config?.root === 'string' ? [[name, resolve(config.root)]] : [])),
  );
  return Object.fromEntries(roots);
}

// With full access dsh skips the sandbox runner, which is our launcher, and has no setting for the path of bash.
function routeBareShells(context: Context, shell: string): Shells {
  const { subprocess } = context;
  const shells = { terminalIsOurs: false };
  for (const method of ['spawn', 'spawnTerminal'] as const) {
    const original = subprocess[method];
    context.effect(() => {
      subprocess[method] = function (this: unknown, spec) {
        const [program = '', ...args] = spec.argv;
        const routed = basename(program) === 'bash' ? { ...spec, argv: [shell, ...args] } : spec;
        if (method === 'spawnTerminal') shells.terminalIsOurs = routed.argv[0] === shell;
        return original.call(this, routed);
      };
      return () => {
        subprocess[method] = original;
      };
    });
  }
  return shells;
}
