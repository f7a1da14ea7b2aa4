// One sandbox, from its plan to its end.

import { constants } from 'node:os';
import { deferred } from '../base/deferred.js';
import { OUT_OF_DESCRIPTORS, unless } from '../base/expected.js';
import { Failure, messageOf } from '../base/failure.js';
import { bashInvocation } from './invocation.js';
import { type Launch, type Launched, launch, type Views } from './launch.js';
import { removeCgroup } from './limits/cgroup.js';
import type { LimitName } from './limits/limits.js';
import { openFilesNote } from './limits/open-files.js';
import { exceededLimit } from './limits/usage.js';
import { startWatchdog } from './limits/watchdog.js';
import { joinSettlements, type Part, type Settlement } from './part.js';
import { type LaunchPlan, type MountPlan, planLaunch, planMounts } from './plan.js';
import type { Furnishings, OwnSandbox, SandboxOutcome, SandboxRequest } from './request.js';
import { requireLinux, startFailure } from './requirements.js';
import { type Ahead, tryAhead } from './spares.js';
import { openStreams, terminalAmong, terminalUse } from './streams.js';
import { type Supervisor, supervise } from './supervisor.js';

const KILLED = constants.signals.SIGKILL;

export async function startSandbox(
  request: SandboxRequest,
  furnish: (request: SandboxRequest) => Furnishings,
): Promise<OwnSandbox> {
  requireLinux();
  const invocation = bashInvocation(request.program);
  const prepared = planLaunch(request, furnish(request), invocation, terminalUse(request));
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
  const { limits } = prepared;
  const { cgroup, workFolder } = ahead?.spare ?? prepared;
  const session = request.enclosure?.session;
  const finished = deferred<SandboxOutcome>();
  const emptied = deferred<SandboxOutcome>();
  let inside: { views: Views; supervisor: Supervisor; leaveBudget?: () => void } | undefined;
  let ending: { status: number; leftBehind: number } | undefined;
  let struck: LimitName | undefined;
  let [stopped, isClosed] = [false, false];

  const settle = (isLast = false): Settlement => {
    const notes = limits.openFiles && inside?.supervisor.reachedOpenFiles() ? [openFilesNote(limits.openFiles)] : [];
    return joinSettlements([{ notes }, ...parts.map((part) => settlePart(part, isLast))]);
  };
  const settlePart = (part: Part, isLast: boolean): Partial<Settlement> => {
    try {
      return part.settle?.(isLast) ?? {};
    } catch (error) {
      return { notes: [`What the command left could not all be saved or told: ${messageOf(error)}.`] };
    }
  };
  const stop = (): void => {
    stopped = true;
    launched.stop();
  };
  // An error that nobody catches would end the program that uses the library, or the daemon with its other commands.
  const fail = (error: unknown): void => {
    const problem = `the command was ended, because it could no longer be supervised: ${messageOf(error)}`;
    finished.reject(error instanceof Failure ? error : new Failure(problem));
    stop();
  };
  const attempt = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      return void fail(error);
    }
  };
  const strike = (limit: LimitName): void => {
    struck = limit;
    stop();
  };
  const outcomeNow = (isLast: boolean): SandboxOutcome => {
    // A command that filled /dev/shm or could fork no more may have given up before the watchdog came by.
    const failed = inside && ending?.status ? inside.views : undefined;
    const measure = (): LimitName | undefined =>
      cgroup.struck() ?? (failed && cgroup.controllers.length === 0 ? exceededLimit([failed], limits) : undefined);
    struck ??= unless(OUT_OF_DESCRIPTORS, measure);
    struck ??= ending?.status && ending.leftBehind >= limits.processes ? 'processes' : undefined;
    return {
      ...describeStatus(struck && !ending?.status ? KILLED : (ending?.status ?? KILLED)),
      ...(struck && { limit: { name: struck, value: limits.spelt[struck] } }),
      ...(inside?.supervisor.summary() ?? { programs: [], execCount: 0 }),
      leftBehind: ending?.leftBehind ?? 0,
      ...settle(isLast),
    };
  };
  const close = (): void => {
    watchdog.stop();
    inside?.leaveBudget?.();
    const outcome = outcomeNow(true);
    inside?.supervisor.stop();
    for (const part of parts) attempt(() => part.close?.());
    inside = undefined; // its descriptors are about to close
    isClosed = true;
    const clearAway = (): void => {
      launched.dismiss();
      attempt(() => workFolder.remove());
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
    ready: (views) =>
      attempt(() => {
        for (const part of parts) part.start?.(views);
        const signalGroup = (signal: number): void => launched.signal('group', signal);
        const supervisor = supervise(request, views, { parts, files }, { signalGroup, fail });
        inside = { views, supervisor, leaveBudget: session?.budget.admit(views, { strike, fail }) };
      }),
    ended(status, leftBehind) {
      ending = { status, leftBehind };
      inside?.supervisor.drain();
      if (session && leftBehind > 0) {
        watchdog.stop();
        finished.resolve(outcomeNow(false));
      } else close();
    },
    async gone(complaints) {
      if (isClosed) return;
      if (session) await session.killOrphans();
      const isUnexplained = !ending && !stopped && (!inside || (complaints !== '' && !attempt(cgroup.struck)));
      if (isUnexplained)
        finished.reject(inside ? new Failure(`the command was ended: ${complaints}`) : startFailure(complaints));
      close();
      // The keeper does this, unless it was killed.
      cgroup.directories.forEach(removeCgroup);
    },
  });
  const {
    steps: layout,
    parts,
    files,
  } = layOut(launched, { cgroup, workFolder }, () => ahead?.mounts ?? planMounts(request, prepared));
  const watchdog = startWatchdog(limits, cgroup, () => (inside && !session ? [inside.views] : []), strike, fail);

  return {
    signal: (name, whom) => (name === 'SIGKILL' ? stop() : launched.signal(whom ?? 'signal', constants.signals[name])),
    stop,
    renew() {
      for (const part of parts) part.renew?.();
    },
    settle: () => settle(),
    activity: () => inside?.supervisor.messageCount() ?? 0,
    finished: finished.promise,
    emptied: emptied.promise,
  };
}

function layOut(
  launched: Launched,
  { cgroup, workFolder }: Pick<LaunchPlan, 'cgroup' | 'workFolder'>,
  plan: () => MountPlan,
): MountPlan {
  try {
    const mounts = plan();
    // The process that lays the files out stays as the monitor, and joins the cgroup.
    launched.layOut([...cgroup.joinSteps, ...workFolder.fill(mounts.steps)]);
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
