// One sandbox, from its plan to its end.
import { constants } from 'node:os';
import { type Deferred, deferred } from '../base/deferred.js';
import { Failure, messageOf, OUT_OF_DESCRIPTORS, unless } from '../base/errors.js';
import { Container } from './container.js';
import { bashInvocation } from './invocation.js';
import type { BashEnding, SandboxHandles } from './launch.js';
import { removeCgroup } from './limits/cgroup.js';
import type { LimitName } from './limits/limits.js';
import { openFilesNote } from './limits/open-files.js';
import { exceededLimit } from './limits/usage.js';
import { startWatchdog } from './limits/watchdog.js';
import { mountSteps } from './mount-plan.js';
import { joinSettlements, type Part, type Settlement } from './part.js';
import { commandSteps, hostMountsOf, planContainer } from './plan.js';
import type { Inside, OwnSandbox, SandboxContents, SandboxOutcome, SandboxRequest } from './request.js';
import { startFailure } from './requirements.js';
import type { Step } from './steps.js';
import { withStreams } from './streams.js';
import { type Supervisor, supervise } from './supervisor.js';

const KILLED = constants.signals.SIGKILL;

export async function startSandbox(request: SandboxRequest, contents: SandboxContents): Promise<OwnSandbox> {
  const hostMounts = hostMountsOf(request, contents);
  const plan = planContainer(request, contents, hostMounts);
  const invocation = bashInvocation(request.program);
  const steps = commandSteps(request, invocation);
  const spare = request.spares?.take(plan);
  let container = spare ?? new Container(plan);
  // Bash's exec is held until a supervisor answers, so a spare can go that far before it is known to fit.
  const giveCommand = (): void =>
    withStreams(request, invocation, (passed) => container.launcher.giveCommand(steps, passed));
  try {
    giveCommand();
    const inside = contents.inside();
    const layout = [...mountSteps(request, contents.trees, hostMounts.covered, inside), ...hostMounts.monitorSteps];
    if (spare && !(await spare.fits(layout))) {
      spare.remove();
      container = new Container(plan);
      giveCommand();
    }
    if (container !== spare) container.layOut(layout);
    return new Run(request, container, inside, layout).sandbox;
  } catch (error) {
    container.remove();
    throw error;
  }
}

class Run {
  readonly sandbox: OwnSandbox;
  readonly #finished: Deferred<SandboxOutcome> = deferred();
  #handles: SandboxHandles | undefined;
  #supervisor: Supervisor | undefined;
  #struck: LimitName | undefined;
  #isStopped = false;

  constructor(
    private readonly request: SandboxRequest,
    private readonly container: Container,
    private readonly inside: Inside,
    private readonly layout: Step[],
  ) {
    this.sandbox = {
      signal: (name, whom) =>
        name === 'SIGKILL' ? this.#stop() : container.launcher.signal(whom ?? 'signal', constants.signals[name]),
      stop: this.#stop,
      renew() {
        for (const part of inside.parts) part.renew?.();
      },
      settle: () => this.#settle(false),
      activity: () => this.#supervisor?.messageCount() ?? 0,
      finished: this.#finished.promise,
      emptied: this.#attend(),
    };
  }

  async #attend(): Promise<SandboxOutcome> {
    const { launcher, cgroup, plan } = this.container;
    const session = this.request.enclosure?.session;
    const measured = (): SandboxHandles[] => (this.#handles && !session ? [this.#handles] : []);
    const watchdog = startWatchdog(plan.limits, cgroup, measured, this.#strike, this.#fail);

    const handles = await this.container.handles;
    if (handles) this.#attempt(() => this.#supervise(handles));
    const leaveBudget = handles && session?.budget.admit(handles, { strike: this.#strike, fail: this.#fail });

    const ending = await launcher.ended;
    watchdog.stop();
    this.#supervisor?.drain();
    const hasJobs = session && ending && ending.leftBehind > 0;
    if (hasJobs) this.#finished.resolve(this.#outcome(ending, false));
    if (hasJobs || !ending) {
      const complaints = await launcher.gone;
      await session?.killOrphans();
      if (!ending) this.#explain(complaints);
    }

    leaveBudget?.();
    const outcome = this.#outcome(ending, true);
    this.#attempt(() => this.#close(ending !== undefined));
    this.#finished.resolve(outcome);
    return outcome;
  }

  #supervise(handles: SandboxHandles): void {
    this.#handles = handles;
    for (const part of this.inside.parts) part.start?.(handles);
    const signalGroup = (signal: number): void => this.container.launcher.signal('group', signal);
    this.#supervisor = supervise(this.request, handles, this.inside, { signalGroup, fail: this.#fail });
  }

  /** For a sandbox that went before bash had ended. */
  #explain(complaints: string): void {
    // The monitor's first message only hands over its listener.
    const hasStarted = this.sandbox.activity() > 1 && !complaints.includes('cannot run bash');
    const isKilled = this.#handles && (complaints === '' || this.#attempt(this.container.cgroup.struck));
    if (this.#isStopped || isKilled) return;
    this.#finished.reject(hasStarted ? new Failure(`the command was ended: ${complaints}`) : startFailure(complaints));
  }

  #outcome(ending: BashEnding | undefined, isLast: boolean): SandboxOutcome {
    const { cgroup, plan } = this.container;
    const { limits } = plan;
    // A command that filled /dev/shm or could fork no more may have given up before the watchdog came by.
    const failed = ending?.status && cgroup.controllers.length === 0 && this.#handles ? [this.#handles] : [];
    this.#struck ??= unless(OUT_OF_DESCRIPTORS, () => cgroup.struck() ?? exceededLimit(failed, limits));
    this.#struck ??= ending?.status && ending.leftBehind >= limits.processes ? 'processes' : undefined;
    const struck = this.#struck;
    return {
      ...describeStatus(struck && !ending?.status ? KILLED : (ending?.status ?? KILLED)),
      ...(struck && { limit: { name: struck, value: limits.spelt[struck] } }),
      leftBehind: ending?.leftBehind ?? 0,
      ...this.#settle(isLast),
    };
  }

  #settle(isLast: boolean): Settlement {
    const { openFiles } = this.container.plan.limits;
    const notes = openFiles && this.#supervisor?.reachedOpenFiles() ? [openFilesNote(openFiles)] : [];
    return joinSettlements([{ notes }, ...this.inside.parts.map((part) => settlePart(part, isLast))]);
  }

  #close(hasBashEnded: boolean): void {
    const { container, inside, request } = this;
    this.#supervisor?.stop();
    for (const part of inside.parts) this.#attempt(() => part.close?.());
    if (hasBashEnded && request.spares) request.spares.replace(container, this.layout);
    else container.remove();
    // The keeper does this, unless it was killed.
    if (!hasBashEnded) container.cgroup.directories.forEach(removeCgroup);
  }

  readonly #stop = (): void => {
    this.#isStopped = true;
    this.container.launcher.stop();
  };

  readonly #strike = (limit: LimitName): void => {
    this.#struck = limit;
    this.#stop();
  };

  /** An error that nobody catches would end the program that uses the library, or the daemon with its other commands. */
  readonly #fail = (error: unknown): void => {
    const problem = `the command was ended, because it could no longer be supervised: ${messageOf(error)}`;
    this.#finished.reject(error instanceof Failure ? error : new Failure(problem));
    this.#stop();
  };

  #attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      return void this.#fail(error);
    }
  }
}

function settlePart(part: Part, isLast: boolean): Partial<Settlement> {
  try {
    return part.settle?.(isLast) ?? {};
  } catch (error) {
    return { notes: [`What the command left could not all be saved or told: ${messageOf(error)}.`] };
  }
}

function describeStatus(waitStatus: number): Pick<SandboxOutcome, 'status' | 'signal'> {
  const number = waitStatus & 0x7f;
  if (number === 0) return { status: waitStatus >> 8, signal: null };
  const name = Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
  // Node has no names for real-time signals.
  return name ? { status: null, signal: name as NodeJS.Signals } : { status: 128 + number, signal: null };
}
