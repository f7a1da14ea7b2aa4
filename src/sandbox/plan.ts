// Makes the plan that the launcher carries out.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { exists, linkTarget, look, trace } from '../base/look.js';
import { Reuse } from '../base/reuse.js';
import { SYSTEM_TREES } from '../boundary/places.js';
import { privateDirs, workspaceStateDir } from '../boundary/private-dirs.js';
import { Protection } from '../paths/protection.js';
import { type Trees, treeOf, type VisibleTree } from '../paths/trees.js';
import { carriedFromEtc, madeUpEtc } from './etc.js';
import { type Invocation, isLoginShell } from './invocation.js';
import { INIT_COMMAND } from './launch.js';
import { type Cgroup, cgroupParents, planCgroup } from './limits/cgroup.js';
import { type Limits, limitsOf, rlimitSteps } from './limits/limits.js';
import type { FileCalls } from './monitor/file-calls.js';
import { treeSteps } from './monitor/trees.js';
import { bubblewrapArguments, mountSteps, type Stage } from './mount-plan.js';
import type { Part } from './part.js';
import { PRELOAD_FILES, preloadArguments, preloadVariables } from './preload-library.js';
import type { Furnishings, SandboxRequest } from './request.js';
import { findBash, findBubblewrap } from './requirements.js';
import { architecture, heldCalls, refusedCalls } from './seccomp.js';
import type { Step } from './steps.js';
import type { TerminalUse } from './streams.js';
import { WorkFolder } from './work-folder.js';
import { markWritten } from './written-trees.js';

/** For what bash leaves running to finish by itself, such as the `tee` of `> >(tee log)`. */
const GRACE_MS = 200;

export interface LaunchPlan {
  steps: Step[];
  limits: Limits;
  cgroup: Cgroup;
  workFolder: WorkFolder;
  furnishings: Furnishings;
  ground: Ground;
}

export interface MountPlan {
  steps: Step[];
  parts: Part[];
  files: FileCalls;
}

/** What follows from the trees, and changes only with the host's own files. */
interface Ground {
  bubblewrap: string;
  stage: Stage;
  preload: string[];
  /** The directories within the trees that are not shown at all, such as the state directory. */
  covered: string[];
  monitorSteps: Step[];
}

const grounds = new Reuse<Ground>();
const filters = new Reuse<Step[]>();

/** All but the layout of the files: what bubblewrap needs in order to start. */
export function planLaunch(
  request: SandboxRequest,
  furnishings: Furnishings,
  invocation: Invocation,
  terminal: TerminalUse,
): LaunchPlan {
  const { boundary, places, profile, hostEnv, enclosure, umask } = request;
  const session = enclosure?.session;
  const target = architecture();
  const { trees } = furnishings;
  const ground = grounds.get([trees, hostEnv.PATH, hostEnv.AGINT_BWRAP], () => groundOf(request, trees));
  const limits = limitsOf(boundary, profile);
  const cgroup = session?.budget.cgroup ?? planCgroup(cgroupParents(hostEnv, request.starter?.pid), limits);

  const options = [...bubblewrapArguments(ground.stage, enclosure), ...ground.preload, ...furnishings.arguments];
  const variables = Object.entries(request.env).map(([name, value]) => `${name}=${value}`);
  const steps: Step[] = [
    ...cgroup.steps,
    ...(session ? [['stage-proc', session.procStage] as const, ['linger'] as const] : []),
    ['bubblewrap', ground.bubblewrap, ...options, '--', ...INIT_COMMAND],
    ...(terminal ? [[`${terminal}-terminal`] as const] : []),
    ...(umask === undefined ? [] : [['umask', umask] as const]),
    ...rlimitSteps(limits, profile, session?.budget.firstCore),
    ...filters.get([boundary, profile, terminal], () => [
      ['held-calls', ...heldCalls(target, profile, boundary, terminal === 'share').flat()],
      ['filter', ...refusedCalls(target, profile, boundary).flat()],
    ]),
    ['cwd', request.cwd],
    ['environment', ...invocation.variables, ...variables, ...preloadVariables()],
    ['bash', findBash(), ...invocation.argv],
    ['grace', GRACE_MS],
  ];
  return { steps, limits, cgroup, workFolder: new WorkFolder(workspaceStateDir(places)), furnishings, ground };
}

function groundOf({ boundary, places, hostEnv }: SandboxRequest, trees: Trees): Ground {
  const privateDir = workspaceStateDir(places);
  const { home, tmp } = privateDirs(places);
  for (const directory of [home, tmp, ...(trees.standIns.length > 0 ? [join(privateDir, 'eval')] : [])]) {
    if (!exists(directory)) mkdirSync(directory, { recursive: true, mode: 0o700 });
  }
  const system = SYSTEM_TREES.flatMap((path): Stage['system'] => {
    const stats = look(path);
    return stats ? [[path, stats.isSymbolicLink() ? linkTarget(path) : undefined]] : [];
  });
  const systemTrees = system.flatMap(([path, target]): VisibleTree | [] =>
    target || treeOf(trees.shown, path)?.path === path ? [] : { path, writable: false },
  );
  const all = [...systemTrees, ...trees.shown].sort((one, other) => one.path.length - other.path.length);
  const hidden = Protection.of(boundary, places).paths('hidden').fixedPaths();
  const writable = trees.shown.flatMap((tree) => (tree.writable ? tree.path : []));
  for (const tree of writable) markWritten(places.stateDir, tree);
  return {
    bubblewrap: findBubblewrap(hostEnv, [places.workspace, ...writable]),
    stage: { system, trees, privateDir },
    preload: preloadArguments(),
    covered: hidden.filter((path) => treeOf(all, path) && trace(path).real === path && look(path)?.isDirectory()),
    monitorSteps: treeSteps(all, places.stateDir),
  };
}

/** The layout of the files. This takes about as long as bubblewrap does, and is done meanwhile. */
export function planMounts(request: SandboxRequest, { limits, furnishings, ground }: LaunchPlan): MountPlan {
  const { places, profile, program } = request;
  const { files, fromEtc, scaffold, parts: given } = furnishings.inside();
  const parts = [{ etcFiles: PRELOAD_FILES }, ...given, ...(request.parts ?? [])];
  const logout = isLoginShell(program) && look(join(privateDirs(places).home, '.bash_logout'));
  const steps = mountSteps({
    profile,
    trees: furnishings.trees,
    home: places.sandboxHome,
    coveredDirectories: ground.covered,
    coveredFiles: logout && !logout.isDirectory() ? [join(places.sandboxHome, '.bash_logout')] : [],
    carriedFromEtc: [...carriedFromEtc(), ...fromEtc],
    etcFiles: Object.assign(madeUpEtc(places.sandboxHome), ...parts.map(({ etcFiles }) => etcFiles)),
    partSteps: parts.flatMap(({ steps = [] }) => steps),
    scaffold,
    // Over the limit by more than the kernel's counters lag, so that filling it is seen as the limit striking.
    sharedMemoryBytes: limits.memoryBytes + 2 ** 26,
    isRoot: process.getuid?.() === 0,
    debugging: request.boundary.workspace_permissions.debugging && profile !== 'eval',
  });
  return { steps: [...steps, ...ground.monitorSteps], parts, files };
}
