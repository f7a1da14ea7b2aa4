// Looks at the host, and makes the plan that the launcher carries out.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../base/failure.js';
import { exists, linkTarget, look } from '../base/look.js';
import { packageRoot } from '../base/package.js';
import { Reuse } from '../base/reuse.js';
import { type Environment, SYSTEM_TREES } from '../boundary/places.js';
import { privateDirs, workspaceStateDir } from '../boundary/private-dirs.js';
import { gitEnvironment } from '../paths/git/config-files.js';
import { findTrees, type Scope, type Trees } from '../paths/trees.js';
import { savedInPrivateHome, scaffoldOf } from './astray.js';
import { Authorship } from './authorship.js';
import { carriedFromEtc, madeUpEtc } from './etc.js';
import { type HostGitSettings, hostGitSettings } from './git/host-settings.js';
import { gitPart } from './git/part.js';
import { Shadows } from './git/shadows.js';
import { hostRunPart } from './host-run/part.js';
import { type Invocation, isLoginShell } from './invocation.js';
import { INIT_COMMAND } from './launch.js';
import { type Cgroup, cgroupParents, planCgroup } from './limits/cgroup.js';
import { type Limits, limitsOf, rlimitSteps } from './limits/limits.js';
import { machine } from './machine/data.js';
import { installedPart } from './machine/installed.js';
import { type Cache, cacheArguments, hostCaches, overlayPart } from './machine/overlays.js';
import { programTrees } from './machine/programs.js';
import { namedInEtc, systemArguments, systemPart } from './machine/system.js';
import { WorkFolder } from './machine/work-folder.js';
import { Masks } from './masks.js';
import { bubblewrapArguments, mountSteps, type Stage } from './mount-plan.js';
import { NetworkAttempts } from './network-attempts.js';
import { requireOneNamePerFile } from './one-name.js';
import type { Part } from './part.js';
import { PRELOAD_FILES, preloadArguments, preloadVariables } from './preload-library.js';
import type { SandboxRequest } from './request.js';
import { findBash, findBubblewrap } from './requirements.js';
import { Memo } from './scan/memo.js';
import { type Survey, survey } from './scan/survey.js';
import { architecture, heldCalls, refusedCalls } from './seccomp.js';
import { SightingsPart } from './sightings.js';
import type { Step } from './steps.js';
import type { TerminalUse } from './streams.js';

/** The kernel allows a namespace 100,000 mounts. */
const MOST_MOUNTS = 50_000;
/** For what bash leaves running to finish by itself, such as the `tee` of `> >(tee log)`. */
const GRACE_MS = 200;

export interface LaunchPlan {
  steps: Step[];
  limits: Limits;
  cgroup: Cgroup;
  workFolder: WorkFolder;
  trees: Trees;
  userGit: HostGitSettings;
  programs: string[];
  caches: Cache[];
}

export interface MountPlan {
  steps: Step[];
  parts: Part[];
  masks: Masks;
  found: Survey;
  /** The stdin of the sweep that follows the supervisor's death. */
  journal: number;
}

/** What changes only with the host's own files. */
interface Host extends Pick<LaunchPlan, 'userGit' | 'programs' | 'trees'> {
  bubblewrap: string;
  stage: Stage;
  /** Bubblewrap's arguments for the preloaded library, the system's facts and the devices. */
  shown: string[];
}

const hosts = new Reuse<Host>();
const filters = new Reuse<Step[]>();

export function memoOf({ places }: Scope): Memo {
  return new Memo(join(workspaceStateDir(places), 'memo.json'));
}

/** All but the layout of the files: what bubblewrap needs in order to start. */
export function planLaunch(request: SandboxRequest, invocation: Invocation, terminal: TerminalUse): LaunchPlan {
  const { boundary, places, profile, hostEnv, enclosure, umask } = request;
  const session = enclosure?.session;
  const target = architecture();
  const { userGit, programs, trees, bubblewrap, stage, shown } = lookAtHost(request);
  const caches = hostCaches(request, hostEnv, trees);
  const limits = limitsOf(boundary, profile);
  const cgroup = session?.budget.cgroup ?? planCgroup(cgroupParents(hostEnv, request.starter?.pid), limits);

  const options = [...bubblewrapArguments(stage, enclosure), ...shown, ...cacheArguments(caches)];
  const variables = Object.entries(request.env).map(([name, value]) => `${name}=${value}`);
  const steps: Step[] = [
    ...cgroup.steps,
    ...(session ? [['stage-proc', session.procStage] as const, ['linger'] as const] : []),
    ['bubblewrap', bubblewrap, ...options, '--', ...INIT_COMMAND],
    ...(terminal ? [[`${terminal}-terminal`] as const] : []),
    ...(umask === undefined ? [] : [['umask', umask] as const]),
    ...rlimitSteps(limits, profile, session?.budget.firstCore),
    ...filters.get([boundary, profile, terminal], () => [
      ['held-calls', ...heldCalls(target, profile, terminal === 'share', limits.openFiles).flat()],
      ['filter', ...refusedCalls(target, profile, boundary).flat()],
    ]),
    ['cwd', request.cwd],
    ['environment', ...invocation.variables, ...variables, ...preloadVariables()],
    ['bash', findBash(), ...invocation.argv],
    ['grace', GRACE_MS],
    ['on-parent-exit', process.execPath, join(packageRoot, 'dist', 'bundle', 'sweep.cjs')],
  ];
  const workFolder = new WorkFolder(workspaceStateDir(places));
  return { steps, limits, cgroup, workFolder, trees, userGit, programs, caches };
}

export function lookAtHost({ boundary, places, profile, readOnly, hostEnv }: Scope & { hostEnv: Environment }): Host {
  const scope = { boundary, places, profile, readOnly };
  const names = ['PATH', 'AGINT_BWRAP', ...Object.keys(machine.homes)];
  const env = { ...gitEnvironment(hostEnv), ...Object.fromEntries(names.map((name) => [name, hostEnv[name]])) };
  return hosts.get([...Object.values(scope), JSON.stringify(env)], () => {
    const [userGit, programs] = [hostGitSettings(scope, env), programTrees(scope, env)];
    const trees = findTrees(scope, [...userGit.paths, ...programs]);
    const writable = trees.shown.filter((tree) => tree.writable).map(({ path }) => path);
    const bubblewrap = findBubblewrap(env, [places.workspace, ...writable]);
    const shown = [...preloadArguments(), ...systemArguments(scope)];
    return { userGit, programs, trees, bubblewrap, stage: stageOf(scope, trees), shown };
  });
}

function stageOf({ places }: Scope, trees: Trees): Stage {
  const privateDir = workspaceStateDir(places);
  const { home, tmp } = privateDirs(places);
  for (const directory of [home, tmp, ...(trees.standIns.length > 0 ? [join(privateDir, 'eval')] : [])]) {
    if (!exists(directory)) mkdirSync(directory, { recursive: true, mode: 0o700 });
  }
  const system = SYSTEM_TREES.flatMap((path): Stage['system'] => {
    const stats = look(path);
    return stats ? [[path, stats.isSymbolicLink() ? linkTarget(path) : undefined]] : [];
  });
  return { system, trees, privateDir };
}

/** The layout of the files. This takes about as long as bubblewrap does, and is done meanwhile. */
export function planMounts(
  request: SandboxRequest,
  { trees, limits, userGit, programs, caches }: LaunchPlan,
): MountPlan {
  const { places, profile, program } = request;
  const startedAt = Date.now();
  const memo = memoOf(request);
  const found = survey(request, trees, memo);
  requireFewEnoughMounts(found);
  requireOneNamePerFile(places, trees, found);
  const masks = new Masks(places);
  const shadows = new Shadows(request, trees);
  shadows.surveyed(found);
  const parts: Part[] = [
    { etcFiles: PRELOAD_FILES },
    gitPart(request, userGit, trees, found),
    masks,
    shadows,
    new Authorship(found, trees),
    savedInPrivateHome(request),
    new NetworkAttempts(request.enclosure?.session !== undefined),
    new SightingsPart(request),
    systemPart(request),
    overlayPart(request, programs, trees, caches, found),
    installedPart(request, trees, found),
    ...(request.parts ?? []),
  ];
  memo.save();

  const logout = isLoginShell(program) && look(join(privateDirs(places).home, '.bash_logout'));
  const steps = mountSteps({
    ...found,
    profile,
    trees,
    home: places.sandboxHome,
    maskedInHome: logout && !logout.isDirectory() ? [join(places.sandboxHome, '.bash_logout')] : [],
    carriedFromEtc: [...carriedFromEtc(), ...namedInEtc(request)],
    etcFiles: Object.assign(madeUpEtc(places.sandboxHome), ...parts.map(({ etcFiles }) => etcFiles)),
    partSteps: parts.flatMap(({ steps = [] }) => steps),
    maskSteps: masks.cover(found.hidden),
    scaffold: scaffoldOf(request, trees),
    // Over the limit by more than the kernel's counters lag, so that filling it is seen as the limit striking.
    sharedMemoryBytes: limits.memoryBytes + 2 ** 26,
    isRoot: process.getuid?.() === 0,
    debugging: request.boundary.workspace_permissions.debugging && profile !== 'eval',
  });
  const hostRun = hostRunPart(request, trees, found, startedAt);
  return { steps, parts: [hostRun, hostRun.nested, ...parts], masks, found, journal: hostRun.journal };
}

function requireFewEnoughMounts({ hidden, frozen, pinned }: Survey): void {
  const count = hidden.size + frozen.length + pinned.size;
  if (count <= MOST_MOUNTS) return;
  throw new Failure(
    `${count} paths need protecting, such as ${[...hidden.keys(), ...frozen][0]}; the most is ${MOST_MOUNTS}`,
    'gather secrets in a directory named secrets, which counts once, or except them in hard_constraints.secrets',
  );
}
