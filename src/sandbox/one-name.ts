// A mount covers one directory entry. Where the kernel's own file systems ignore case, all spellings of a name share an
// entry. On FUSE and network file systems each has its own, so `.ENV` would lead past the mask on `.env`.
import { ignoresCase } from '../base/case.js';
import { Failure } from '../base/failure.js';
import { isOnLocalFileSystem } from '../base/file-systems.js';
import { look } from '../base/look.js';
import { parentOf } from '../base/names.js';
import type { Places } from '../boundary/places.js';
import type { Trees } from '../paths/trees.js';
import type { Survey } from './scan/survey.js';

export function requireOneNamePerFile({ workspace, foldsCase }: Places, trees: Trees, { hidden }: Survey): void {
  const writable = trees.shown.filter((tree) => tree.writable && tree.path !== workspace).map(({ path }) => path);
  const masked = new Map([...hidden].map(([path, { stats }]) => [stats.dev, parentOf(path)]));
  if (masked.size > 0) masked.delete(look(workspace)?.dev ?? 0);
  const unsafe = [...(foldsCase ? [workspace] : []), ...writable, ...masked.values()].find(
    (directory) => !isOnLocalFileSystem(directory) && ignoresCase(directory),
  );
  if (unsafe === undefined) return;
  throw new Failure(
    `the file system of ${unsafe} ignores case, so a protected file could be reached by another spelling of its name`,
    'move it to a Linux file system such as ext4, or mount it so that case matters',
  );
}
