// Looks at the host, and makes the plan that the launcher carries out.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../base/failure.js';
import { packageRoot } from '../base/package.js';
import { SYSTEM_TREES } from '../boundary/places.js';
import { carriedFromEtc, madeUpEtc } from './files/etc.js';
import { linkTarget, look } from './files/look.js';
import { Memo } from './files/memo.js';
import { type Survey, survey } from './files/survey.js';
import { findTrees, type Scope, type Trees } from './files/trees.js';
import { hostGitSettings } from './git/host-settings.js';
import { gitView } from './git/view.js';
import { type Invocation, isLoginShell } from './invocation.js';
import { INIT_COMMAND } from './launch.js';
import { type Cgroup, cgroupParents, planCgroup } from './limits/cgroup.js';
import { type Limits, limitsOf, rlimitSteps } from './limits/limits.js';
import { bubblewrapArguments, type Layout, mountSteps } from './mount-plan.js';
import { privateDirs, workspaceStateDir } from './private-dirs.js';
import type { SandboxRequest } from './request.js';
import { findBash, findBubblewrap } from './requirements.js';
import { architecture, heldCalls, refusedCalls } from './seccomp.js';
import type { Step } from './steps.js';
import { type Baseline, takeBaseline, workTreesIn } from './sweep.js';

/** The kernel allows a namespace 100,000 mounts. */
const MOST_MOUNTS = 50_000;
/** For what bash leaves running to finish by itself, such as the `tee` of `> >(tee log)`. */
const GRACE_MS = 200;

export interface Prepared {
  steps: Step[];
  limits: Limits;
  cgroup: Cgroup;
  trees: Trees;
  found: Survey;
  baseline: Baseline;
}

export function memoOf({ places }: Scope): Memo {
  return new Memo(join(workspaceStateDir(places), 'memo.json'));
}

export function prepare(request: SandboxRequest, invocation: Invocation, sharesTerminal: boolean): Prepared {
  const { boundary, places, profile, hostEnv, enclosure, umask } = request;
  const session = enclosure?.session;
  const startedAt = Date.now();
  const target = architecture();
  const trees = findTrees(request);
  const writable = trees.shown.filter((tree) => tree.writable).map(({ path }) => path);
  const bubblewrap = findBubblewrap(hostEnv, [places.workspace, ...writable]);
  const limits = limitsOf(boundary, profile);
  const cgroup = session?.budget.cgroup ?? planCgroup(cgroupParents(hostEnv), limits);

  const memo = memoOf(request);
  const found = survey(request, trees, memo);
  requireFewEnoughMounts(found);
  const layout = layoutOf(request, trees, found, memo, limits);
  memo.save();

  const flag = (name: string, isSet: boolean): Step[] => (isSet ? [[name]] : []);
  const variables = Object.entries(request.env).map(([name, value]) => `${name}=${value}`);
  const steps: Step[] = [
    ...cgroup.steps,
    ...(session ? [['stage-proc', session.procStage] as const, ['linger'] as const] : []),
    ['bubblewrap', bubblewrap, ...bubblewrapArguments(layout, enclosure), '--', ...INIT_COMMAND],
    ...mountSteps(layout),
    ...flag('share-terminal', sharesTerminal),
    ...flag('own-terminal', request.program.source.from === 'terminal'),
    ...(umask === undefined ? [] : [['umask', umask] as const]),
    ...rlimitSteps(limits, profile, session?.budget.firstCore),
    ['held-calls', ...heldCalls(target, profile, sharesTerminal).flat()],
    ['filter', ...refusedCalls(target, profile, boundary).flat()],
    ['cwd', request.cwd],
    ['environment', ...invocation.variables, ...variables],
    ['bash', findBash(), ...invocation.argv],
    ['grace', GRACE_MS],
    ['bereaved', process.execPath, join(packageRoot, 'dist', 'bundle', 'sweep.cjs')],
  ];
  return { steps, limits, cgroup, trees, found, baseline: takeBaseline(request, trees, found, startedAt) };
}

function layoutOf(request: SandboxRequest, trees: Trees, found: Survey, memo: Memo, limits: Limits): Layout {
  const { places, profile, program } = request;
  const privateDir = workspaceStateDir(places);
  const { home, tmp } = privateDirs(places);
  for (const directory of [home, tmp, ...(trees.standIns.length > 0 ? [join(privateDir, 'eval')] : [])]) {
    if (!existsSync(directory)) mkdirSync(directory, { recursive: true, mode: 0o700 });
  }
  const logout = isLoginShell(program) && look(join(home, '.bash_logout'));
  const workTrees = workTreesIn(found.indexes.values());
  const git = gitView(hostGitSettings(places, request.hostEnv), workTrees, [...found.hidden.keys()], memo);
  return {
    ...found,
    profile,
    trees,
    privateDir,
    system: SYSTEM_TREES.flatMap((path): Layout['system'] => {
      const stats = look(path);
      return stats ? [[path, stats.isSymbolicLink() ? linkTarget(path) : undefined]] : [];
    }),
    home: places.sandboxHome,
    maskedInHome: logout && !logout.isDirectory() ? [join(places.sandboxHome, '.bash_logout')] : [],
    carriedFromEtc: carriedFromEtc(),
    etcFiles: { ...madeUpEtc(places.sandboxHome), ...git.files },
    tracked: git.tracked,
    // A little over the limit, so that filling it is seen as the limit striking.
    sharedMemoryBytes: limits.memoryBytes + 2 ** 20,
    isRoot: process.getuid?.() === 0,
  };
}

function requireFewEnoughMounts({ hidden, frozen, pinned }: Survey): void {
  const count = hidden.size + frozen.length + pinned.size;
  if (count <= MOST_MOUNTS) return;
  throw new Failure(
    `${count} paths need protecting, such as ${[...hidden.keys(), ...frozen][0]}; the most is ${MOST_MOUNTS}`,
    'gather secrets in a directory named secrets, which counts once, or except them in hard_constraints.secrets',
  );
}
