// npm works in an empty directory on a package.json of ours, so the patch's scripts and .npmrc never reach it.
import { type ExecFileException, execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessMalformed } from '../base/expected.js';
import { messageOf } from '../base/failure.js';
import { isWithin } from '../base/paths.js';
import { type Environment, realPath } from '../boundary/places.js';
import { type GateCaller, hostProgram, withScratch } from './host.js';

export interface Dependency {
  name: string;
  /** A range or a tag. */
  spec: string;
}

export interface Advisory {
  name: string;
  range: string;
  severity: string;
  title: string;
}

/** What npm prints with --json. */
interface NpmOutput {
  message?: string;
  error?: { summary?: string };
  vulnerabilities?: Record<string, { via: (string | Advisory)[] }>;
}

export const SEVERITIES: readonly string[] = ['info', 'low', 'moderate', 'high', 'critical'];

const TIME_LIMIT_MS = 300_000;
const OPTIONS = [
  '--json',
  '--package-lock',
  '--package-lock-only',
  '--ignore-scripts',
  '--git=/dev/null', // fetching a dependency's own git dependency would run its scripts
  '--include=optional',
  '--include=peer',
  '--offline=false', // offline, an audit reports nothing and succeeds
  '--prefer-online',
  '--fetch-retries=0',
  '--fetch-timeout=30000',
  '--no-update-notifier',
];

export async function npmAudit(
  host: GateCaller,
  repository: string,
  dependencies: Dependency[],
): Promise<{ advisories: Advisory[] } | { error: string }> {
  try {
    return await withScratch(async (directory) => {
      writeFileSync(join(directory, 'package.json'), JSON.stringify({ dependencies: withAliases(dependencies) }));
      const npm = npmIn(directory, hostProgram('npm', host), operatorsEnvironment(host.env, repository));
      await npm(['install', '--no-audit', '--force']); // forced past peer conflicts and other platforms' packages
      const { vulnerabilities } = await npm(['audit']);
      if (!vulnerabilities) return { error: 'npm gave no report' };
      const advisories = Object.values(vulnerabilities).flatMap(({ via }) => via);
      return { advisories: advisories.filter((advisory) => typeof advisory !== 'string') };
    });
  } catch (error) {
    return { error: messageOf(error) };
  }
}

/** A second version of a package goes under an alias. */
function withAliases(dependencies: Dependency[]): Record<string, string> {
  const entries = new Map<string, string>();
  for (const [index, { name, spec }] of dependencies.entries()) {
    if (entries.has(name)) entries.set(`agint-gate-alias-${index}`, `npm:${name}@${spec}`);
    else entries.set(name, spec);
  }
  return Object.fromEntries(entries);
}

function operatorsEnvironment(env: Environment, repository: string): Environment {
  // `npx` and `npm run` export the settings of the project's .npmrc, and name that project here.
  const project = env.npm_config_local_prefix;
  const isFromPatch = project !== undefined && isWithin(realPath(project), repository);
  const kept = Object.entries(env).filter(([name]) => !(isFromPatch && name.startsWith('npm_')));
  return { ...Object.fromEntries(kept), PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
}

function failureOf({ killed, message }: ExecFileException, stderr: string): string {
  if (killed) return `npm did not finish within ${TIME_LIMIT_MS / 1000} s`;
  return stderr.replace(/^npm warn .*\n?/gim, '').trim() || message;
}

function npmIn(cwd: string, program: string, env: Environment): (args: string[]) => Promise<NpmOutput> {
  const options = { cwd, env, timeout: TIME_LIMIT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 28 } as const;
  return (args) =>
    new Promise((resolve, reject) => {
      execFile(program, [...args, ...OPTIONS, `--prefix=${cwd}`], options, (error, stdout, stderr) => {
        const answer: NpmOutput = unlessMalformed(() => JSON.parse(stdout)) ?? {};
        // An audit that finds something exits 1 too.
        if (!error || answer.vulnerabilities) return resolve(answer);
        const message = answer.error?.summary || answer.message || failureOf(error, stderr);
        reject(new Error(message.split('\n')[0]));
      });
    });
}
