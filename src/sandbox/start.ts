// One sandbox, from its plan to its end.

import { fstatSync } from 'node:fs';
import { constants } from 'node:os';
import { deferred } from '../base/deferred.js';
import { messageOf } from '../base/failure.js';
import { exposedSecrets, thawedPaths } from './exposure.js';
import { bashInvocation } from './invocation.js';
import { type Launch, type Launched, launch, revisit, type Views } from './launch.js';
import { removeCgroup } from './limits/cgroup.js';
import type { LimitName } from './limits/limits.js';
import { openFilesNote } from './limits/open-files.js';
import { exceededLimit } from './limits/usage.js';
import { startWatchdog } from './limits/watchdog.js';
import { refreezeSteps } from './mount-plan.js';
import { joinSettlements, type Part, type Settlement } from './part.js';
import { type LaunchPlan, type MountPlan, memoOf, planLaunch, planMounts } from './plan.js';
import { Replacements } from './replacements.js';
import type { OwnSandbox, Renewal, SandboxOutcome, SandboxRequest } from './request.js';
import { requireLinux, startFailure } from './requirements.js';
import { survey } from './scan/survey.js';
import { type Ahead, tryAhead } from './spares.js';
import { openStreams, terminalAmong, terminalUse } from './streams.js';
import { type Supervisor, supervise } from './supervisor.js';

const KILLED = constants.signals.SIGKILL;

export async function startSandbox(request: SandboxRequest): Promise<OwnSandbox> {
  requireLinux();
  const invocation = bashInvocation(request.program);
  const prepared = planLaunch(request, invocation, terminalUse(request));
  const { passed, pipes, release } = await openStreams(request, invocation);
  const [stdin = null, stdout = null, stderr = null] = pipes;
  try {
    const joined = request.enclosure?.namespaces ?? [];
    const plan = {
      steps: prepared.steps,
      passed,
      joined,
      terminal: terminalAmong(request.stdio),
      starter: request.starter,
    };
    const spare = request.spares?.take(plan, prepared.cgroup);
    const ahead = spare && (await tryAhead(spare, plan, () => planMounts(request, prepared)));
    return { stdin, stdout, stderr, ...run(request, prepared, plan, stdin, ahead) };
  } catch (error) {
    for (const pipe of pipes) pipe?.destroy();
    throw error;
  } finally {
    release();
  }
}

function run(
  request: SandboxRequest,
  prepared: LaunchPlan,
  plan: Launch,
  stdin: OwnSandbox['stdin'],
  ahead?: Ahead<MountPlan>,
): Omit<OwnSandbox, 'stdin' | 'stdout' | 'stderr'> {
  const { limits, trees } = prepared;
  const { cgroup, workFolder } = ahead?.spare ?? prepared;
  const session = request.enclosure?.session;
  const finished = deferred<SandboxOutcome>();
  const emptied = deferred<SandboxOutcome>();
  let inside: { views: Views; supervisor: Supervisor; leaveBudget?: () => void } | undefined;
  let ending: { status: number; leftBehind: number } | undefined;
  let struck: LimitName | undefined;
  let [stopped, isClosed] = [false, false];

  const settle = (): Settlement => {
    const notes = limits.openFiles && inside?.supervisor.reachedOpenFiles() ? [openFilesNote(limits.openFiles)] : [];
    return joinSettlements([{ notes }, ...parts.map(settlePart)]);
  };
  // In the daemon, an error that nobody catches would end every other caller's command too.
  const settlePart = (part: Part): Partial<Settlement> => {
    try {
      return part.settle?.() ?? {};
    } catch (error) {
      stop();
      const notes = [`What the command left could not all be checked: ${messageOf(error)}.`];
      return { notes, quarantined: [{ path: request.places.workspace, keptAt: null }] };
    }
  };
  const stop = (): void => {
    stopped = true;
    launched.stop();
  };
  const strike = (limit: LimitName): void => {
    struck = limit;
    stop();
  };
  const outcomeNow = (): SandboxOutcome => {
    // A command that filled /dev/shm or could fork no more may have given up before the watchdog came by.
    const failed = inside && ending?.status ? inside.views : undefined;
    struck ??=
      cgroup.struck() ?? (failed && cgroup.controllers.length === 0 ? exceededLimit([failed], limits) : undefined);
    struck ??= ending?.status && ending.leftBehind >= limits.processes ? 'processes' : undefined;
    return {
      ...describeStatus(struck && !ending?.status ? KILLED : (ending?.status ?? KILLED)),
      ...(struck && { limit: { name: struck, value: limits.spelt[struck] } }),
      ...(inside?.supervisor.summary() ?? { programs: [], execCount: 0 }),
      leftBehind: ending?.leftBehind ?? 0,
      ...settle(),
    };
  };
  const close = (): void => {
    watchdog.stop();
    inside?.leaveBudget?.();
    const outcome = outcomeNow();
    // Not sooner: this waits for a thread, which would wait for the CPU that is taking the sandbox down.
    inside?.supervisor.stop();
    for (const part of parts) part.close?.();
    inside = undefined; // its descriptors are about to close
    isClosed = true;
    const clearAway = (): void => {
      launched.dismiss();
      workFolder.remove();
    };
    // The daemon's caller need not wait for that.
    if (request.spares) setImmediate(clearAway);
    else clearAway();
    stdin?.destroy();
    finished.resolve(outcome);
    emptied.resolve(outcome);
    if (ending) request.spares?.prepare(plan, prepared, layout);
  };

  const launched = (ahead?.spare?.start ?? launch)(plan, {
    ready(views) {
      try {
        for (const part of parts) part.start?.(views);
        const supervisor = supervise(request, views, { parts, journal }, (signal) => launched.signal('group', signal));
        inside = { views, supervisor, leaveBudget: session?.budget.admit(views, strike) };
      } catch (error) {
        finished.reject(error as Error);
        stop();
      }
    },
    ended(status, leftBehind) {
      ending = { status, leftBehind };
      if (session && leftBehind > 0) {
        watchdog.stop();
        finished.resolve(outcomeNow());
      } else close();
    },
    async gone(complaints) {
      if (isClosed) return;
      if (session) await session.killOrphans();
      const neverRan = !ending && !stopped && (!inside || complaints !== '');
      if (neverRan) finished.reject(startFailure(complaints));
      close();
      // The keeper does this, unless it was killed.
      cgroup.directories.forEach(removeCgroup);
    },
  });
  const {
    steps: layout,
    parts,
    masks,
    found,
    journal,
  } = layOut(launched, workFolder, () => ahead?.mounts ?? planMounts(request, prepared));
  const watchdog = startWatchdog(limits, cgroup, () => (inside && !session ? [inside.views] : []), strike);

  /** With `only`, in the midst of a command: what that has made itself is left alone. */
  const renew = (only?: Set<string>): Renewal => {
    if (!inside) return { hidden: [], frozen: [], succeeded: true };
    const { views } = inside;
    const now = survey(request, trees, memoOf(request));
    const isMeant = (path: string): boolean => only?.has(path) ?? true;
    const hidden = exposedSecrets(views, new Map([...now.hidden].filter(([path]) => isMeant(path))));
    const frozen = thawedPaths(views, now.frozen.filter(isMeant));
    const steps = [
      ...refreezeSteps(frozen),
      ...(hidden.size > 0 ? masks.cover(hidden) : []),
      ...parts.flatMap((part) => part.renew?.(views) ?? []),
    ];
    if (!only) for (const part of parts) part.surveyed?.(now);
    const succeeded = steps.length === 0 || revisit(views, steps);
    if (hidden.size > 0) masks.start(views);
    return { hidden: [...hidden.keys()], frozen, succeeded };
  };

  parts.push(new Replacements(found, trees.roots, { protect: (paths) => renew(paths).succeeded, stop }));

  return {
    signal: (name, whom) => (name === 'SIGKILL' ? stop() : launched.signal(whom ?? 'signal', constants.signals[name])),
    stop,
    renew: () => renew(),
    settle,
    activity: () => (inside ? fstatSync(journal).size : 0),
    finished: finished.promise,
    emptied: emptied.promise,
  };
}

function layOut(launched: Launched, workFolder: LaunchPlan['workFolder'], plan: () => MountPlan): MountPlan {
  try {
    const mounts = plan();
    launched.layOut(workFolder.fill(mounts.steps), mounts.journal);
    return mounts;
  } catch (error) {
    launched.dismiss();
    throw error;
  }
}

function describeStatus(waitStatus: number): Pick<SandboxOutcome, 'status' | 'signal'> {
  const number = waitStatus & 0x7f;
  if (number === 0) return { status: waitStatus >> 8, signal: null };
  const name = Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
  // Node has no names for real-time signals.
  return name ? { status: null, signal: name as NodeJS.Signals } : { status: 128 + number, signal: null };
}
