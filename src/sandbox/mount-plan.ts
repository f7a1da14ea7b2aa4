// The sandbox's files. Bubblewrap makes the namespaces, shows the system and stages the host's trees; the launcher then
// puts them in place and hides the stage. What lies within a tree is the monitor's to guard.
import { isWithin } from '../base/paths.js';
import type { Profile } from '../boundary/places.js';
import type { Trees } from '../paths/trees.js';
import type { Enclosure } from './enclosure.js';
import { HOSTNAME } from './etc.js';
import { STAGE, type Step } from './steps.js';

const BLANKS = `${STAGE}/blanks`;
const [BLANK_FILE, BLANK_DIRECTORY] = [`${BLANKS}/file`, `${BLANKS}/directory`];
const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'];

export interface Stage {
  /** Each system tree that exists, with its target if it is a symlink. */
  system: [path: string, target: string | undefined][];
  trees: Trees;
  /** The host directory that holds `home` and `tmp`. */
  privateDir: string;
}

export interface Layout {
  profile: Profile;
  trees: Trees;
  home: string;
  /** These are shown empty. */
  coveredDirectories: string[];
  coveredFiles: string[];
  carriedFromEtc: string[];
  etcFiles: Record<string, string>;
  partSteps: Step[];
  /** See `scaffoldOf`. */
  scaffold: string | undefined;
  sharedMemoryBytes: number;
  isRoot: boolean;
  debugging: boolean;
}

export function bubblewrapArguments({ system, trees, privateDir }: Stage, enclosure?: Enclosure): string[] {
  const session = enclosure?.session;
  const namespaces = ['user', 'ipc', 'uts', 'cgroup', ...(enclosure ? [] : ['net'])];
  const isWritten = (root: string): boolean => trees.shown.some((tree) => tree.writable && isWithin(tree.path, root));
  return [
    ...namespaces.map((name) => `--unshare-${name}`),
    ...['--hostname', HOSTNAME, '--cap-drop', 'ALL', '--die-with-parent', '--chdir', '/'],
    ...system.flatMap(([path, target]) => (target ? ['--symlink', target, path] : ['--ro-bind', path, path])),
    ...['--ro-bind', '/etc', `${STAGE}/etc`, '--bind', privateDir, `${STAGE}/private`],
    ...trees.roots.flatMap((root, number) => [
      ...['--ro-bind', root, `${STAGE}/ro/${number}`],
      ...(isWritten(root) ? ['--bind', root, `${STAGE}/rw/${number}`] : []),
    ]),
    ...(session ? ['--bind', session.procStage, '/proc'] : ['--unshare-pid', '--as-pid-1', '--proc', '/proc']),
    ...['--dev', '/dev'],
  ];
}

export function mountSteps(layout: Layout): Step[] {
  const { trees, profile } = layout;
  const staged = (path: string, writable: boolean): string => {
    const number = trees.roots.findIndex((root) => isWithin(path, root));
    return `${STAGE}/${writable ? 'rw' : 'ro'}/${number}${path.slice(trees.roots[number]?.length)}`;
  };
  const own = (path: string, name: string): Step =>
    profile === 'eval' ? ['directory', path] : ['graft', path, `${STAGE}/private/${name}`];
  const scaffolds = layout.scaffold && profile !== 'eval' ? [layout.scaffold] : [];
  const outermostFirst = (a: Step, b: Step): number => String(a[1]).length - String(b[1]).length;

  return [
    ...Object.entries(layout.etcFiles).map(([path, text]): Step => ['file', path, text]),
    ...layout.carriedFromEtc.map((path): Step => ['graft', `/etc/${path}`, `${STAGE}/etc/${path}`]),
    ['symlink', '/etc/mtab', '/proc/self/mounts'],
    ['symlink', '/var/tmp', '/tmp'],
    ...[
      own('/tmp', 'tmp'),
      own(layout.home, 'home'),
      ...scaffolds.flatMap((path): Step[] => [
        ['directory', path],
        ['graft', path, path],
      ]),
      ...trees.shown.map(({ path, writable }): Step => ['graft', path, staged(path, writable)]),
      ...trees.standIns.map((path): Step => ['graft', path, `${STAGE}/private/eval`]),
    ].sort(outermostFirst),

    ['tmpfs', BLANKS, 'mode=755'],
    ['file', BLANK_FILE, ''],
    ['directory', BLANK_DIRECTORY],
    ['seal', BLANKS],
    ...layout.coveredDirectories.map((path): Step => ['cover', path, BLANK_DIRECTORY]),
    ...layout.coveredFiles.map((path): Step => ['cover', path, BLANK_FILE]),
    ...layout.partSteps,
    ...trees.aliases.map(([name, real]): Step => ['alias', name, real]),
    ['cover', STAGE, BLANK_DIRECTORY],

    ...(profile === 'eval' ? [] : [['tmpfs', '/dev/shm', `mode=1777,size=${layout.sharedMemoryBytes}`] as const]),
    // Root owns the host's devices and the kernel's settings even without a capability.
    ...(layout.isRoot ? DEVICES.map((name): Step => ['seal', `/dev/${name}`]) : []),
    // A debugger sets its breakpoints through /proc/PID/mem.
    ...[...scaffolds, '/dev', ...(layout.debugging && !layout.isRoot ? [] : ['/proc']), '/'].map(
      (path): Step => ['seal', path],
    ),
  ];
}
