import type { SyntaxNode } from '../../syntax/parse.js';
import type { Origin } from '../effect.js';
import { type Field, type Job, noteFork, type Scope } from '../scope.js';
import type { Outcome } from './journal.js';
import { inSubshell } from './scripts.js';
import { runNode } from './statements.js';

export function inBackground(node: SyntaxNode, origin: Origin, scope: Scope): Outcome {
  const { walk } = scope;
  noteFork('a background job', origin, scope);
  const job: Job = [];
  inSubshell({ ...scope, job }, (inner) => runNode(node, inner));
  for (const program of job) scope.job?.push(program);
  walk.jobs.push(job);
  walk.shell.journal.set(walk.lastJob, [job]);
  return { succeeds: true };
}

/** Marks the programs of the jobs that `disown` is given. */
export function disown(args: Field[], origin: Origin, { walk }: Scope): Outcome {
  const meansLast = args.every(({ origin: { words } }) => /^(?:-h|--|%[%+]?|"?\$!"?|"?\$\{!\}"?)$/.test(words));
  const jobs = meansLast ? walk.lastJob.possible : walk.jobs.splice(0);
  for (const job of jobs) for (const program of job?.splice(0) ?? []) program.detached = true;
  // The job comes from an earlier command, and nothing says what it runs.
  if (![...jobs, ...walk.lastJob.possible].some(Boolean))
    walk.effects.push({ kind: 'run', argv: [null], program: null, detached: true, origin });
  return {};
}
