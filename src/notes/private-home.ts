// Work that is saved in the private home seems to be in the user's, and is not. The note says where it is.
import { basename } from 'node:path';
import { list, tryLstat } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import { listed } from '../base/text.js';
import { privateDirs } from '../boundary/private-dirs.js';
import type { SandboxScope, Trees } from '../paths/trees.js';
import type { Part } from '../sandbox/part.js';
import { machine } from '../toolchain/data.js';

/** An installation in the home can be huge. */
const MOST_LOOKED_AT = 2000;
const CLOCK_TICK_MS = 10;

export function savedInPrivateHome({ places, profile }: SandboxScope): Part {
  if (profile === 'eval') return {};
  const { home, tmp } = privateDirs(places);
  const { dshHome, hostHome, sandboxHome } = places;
  // dsh's home is a dot-folder, but what a command saves there, as an installer does, is meant for the real dsh.
  const dsh = isWithin(dshHome, hostHome)
    ? { inside: sandboxHome + dshHome.slice(hostHome.length), copy: home + dshHome.slice(hostHome.length) }
    : isWithin(dshHome, '/tmp') && { inside: dshHome, copy: tmp + dshHome.slice('/tmp'.length) };
  /** Other commands share the home, so only what the monitor has told of is looked at. */
  const changed = new Set<string>();
  const newFilesIn = (root: string, inside: string, isRemarked: (name: string) => boolean): string[] =>
    [...changed]
      .filter((path) => parentOf(path) === inside && isRemarked(basename(path)))
      .flatMap((path) => newFiles(root, `/${basename(path)}`));
  const told = new Map<string, number>();
  let since = Date.now();
  const newFiles = (root: string, top: string): string[] => {
    const found: string[] = [];
    const pending = [top];
    for (const path of pending) {
      const stats = root === home && machine.unremarked.includes(`~${path}`) ? undefined : tryLstat(root + path);
      if (stats?.isDirectory() && pending.length < MOST_LOOKED_AT) {
        for (const { name } of list(root + path)) pending.push(`${path}/${name}`);
      }
      // An empty file that is no younger than the command is a mount point.
      if (!stats?.isFile() || stats.ctimeMs < since - (stats.size > 0 ? CLOCK_TICK_MS : 0)) continue;
      if (told.get(root + path) !== stats.ctimeMs) found.push(path);
      told.set(root + path, stats.ctimeMs);
    }
    return found;
  };
  return {
    steps: [sandboxHome, ...(dsh ? [dsh.inside] : [])].map((directory) => ['private', directory]),
    onReport(kind, path) {
      if (kind === 'private') changed.add(path);
    },
    start() {
      since = Date.now();
    },
    settle() {
      const isForDsh = dsh && newFilesIn(dsh.copy, dsh.inside, () => true).length > 0;
      const notes = isForDsh ? [dshHomeNote(dshHome, dsh.copy)] : [];
      const files = newFilesIn(home, sandboxHome, (name) => !name.startsWith('.'));
      if (files.length === 0) return { notes };
      const note =
        `${listed(
          files.map((path) => `~${path}`),
          3,
        )} went into the sandbox's private home, not the user's: ` +
        `see ${home}${files[0]}. Save it in the workspace, or the operator can run: agint-guard allow write FOLDER`;
      return { notes: [...notes, note] };
    },
  };
}

function dshHomeNote(dshHome: string, copy: string): string {
  return (
    `Nothing was installed in ${dshHome}: the files went into the sandbox's private copy, ${copy}, which dsh never ` +
    'reads. The operator must run this outside the sandbox.'
  );
}

/**
 * The directories that lie above the workspace within the private $HOME or /tmp exist only to hold it. This is the
 * outermost of them that can be read-only, so that a write beside the workspace fails instead of vanishing.
 */
export function scaffoldOf({ places }: SandboxScope, trees: Trees): string | undefined {
  const { sandboxHome } = places;
  const workspace = places.otherWorktrees?.find((tree) => isWithin(places.workspace, tree)) ?? places.workspace;
  const isOutermost = trees.roots.includes(workspace);
  const root = [sandboxHome, '/tmp'].find((each) => isWithin(workspace, each));
  if (!root || parentOf(workspace) === root || !isOutermost) return undefined;
  const top = workspace.slice(0, workspace.indexOf('/', root.length + 1));
  // Programs keep their own files in a dot-folder.
  if (!top.startsWith(`${root}/.`)) return top;
  return parentOf(workspace) === top ? undefined : parentOf(workspace);
}
