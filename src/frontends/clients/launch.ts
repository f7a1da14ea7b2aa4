// What a client's shell launcher does before it becomes agint-bash.
import { basename, delimiter, dirname } from 'node:path';
import { Failure } from '../../base/failure.js';
import { sha256 } from '../../base/hash.js';
import type { Environment } from '../../boundary/places.js';
import { TRAITS } from './client.js';
import { readRoute, routeEnvironment, routeFiles } from './route.js';

/** The launcher's own options, which precede bash's. A model may get to choose them, so none can widen anything. */
export const LAUNCH_OPTIONS = {
  /** Does nothing here: Codex has a rule to ask before a command that starts so. */
  confirm: '--confirm',
  readOnly: '--read-only',
  conversation: '--conversation=',
  /** The arguments are those that dsh gives to bubblewrap. */
  dshRunner: '--dsh-runner',
} as const;

export interface Launch {
  args: string[];
  env: Record<string, string>;
}

export function planLaunch(routeDirectory: string, given: string[], env: Environment, cwd: string): Launch {
  const route = readRoute(routeDirectory);
  const { args, readOnly, ...options } = given[0] === LAUNCH_OPTIONS.dshRunner ? fromDsh(given) : fromOptions(given);
  const pinned = routeEnvironment(route, cwd);
  const variable = TRAITS[route.client].conversation;
  // Gemini names no conversation to its shell, but holds one in each process.
  const conversation = options.conversation ?? (variable ? env[variable] : String(process.ppid));
  const session = `${route.client}-${sha256(`${pinned.AGINT_WORKSPACE}\n${conversation}`).slice(0, 12)}`;
  const shimDirectory = dirname(routeFiles(routeDirectory).shim);
  const path = env.PATH?.split(delimiter).filter((entry) => entry !== shimDirectory);
  return {
    args,
    env: {
      ...pinned,
      ...(path && { PATH: path.join(delimiter) }),
      ...(readOnly && { AGINT_READ_ONLY: '1' }),
      ...(route.session && conversation && { AGINT_SESSION: session }),
    },
  };
}

interface Options {
  args: string[];
  readOnly: boolean;
  conversation?: string;
}

function fromOptions(given: string[]): Options {
  const options: Options = { args: [...given], readOnly: false };
  for (const word of given) {
    if (word === LAUNCH_OPTIONS.readOnly) options.readOnly = true;
    else if (word.startsWith(LAUNCH_OPTIONS.conversation)) {
      options.conversation = word.slice(LAUNCH_OPTIONS.conversation.length);
    } else if (word !== LAUNCH_OPTIONS.confirm) break;
    options.args.shift();
  }
  return options;
}

function fromDsh(given: string[]): Options {
  const end = given.indexOf('--');
  const [program = '', ...args] = given.slice(end + 1);
  if (end === -1 || !/^(?:agint-)?bash$/.test(basename(program))) {
    throw new Failure(`dsh asked to run "${program}", and only bash can be judged`, 'use the bash tool');
  }
  return { args, readOnly: !given.slice(0, end).includes('--bind') };
}
