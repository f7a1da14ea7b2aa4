// What a path is at one moment, as one line of text: "KIND MODE OWNER DATA". Null stands for a missing path.

/** The content of these is not saved. `full` means that the store had no room for it. */
export type LeftOut = 'rebuildable' | 'large' | 'unreadable' | 'special' | 'full';
export type Kind = 'file' | 'directory' | 'link' | LeftOut;
export type State = string | null;

export interface Description {
  kind: Kind;
  mode: number;
  /** "UID:GID", or empty for our own. */
  owner: string;
  /**
   * A file's chunks, joined by `+`; for git's index, then `~` and the digest of what it stages. A link's target.
   * For what is left out, its inode, size and modification time.
   */
  data: string;
}

/** A path is relative to the workspace, which is itself ".". */
export type Change = [path: string, before: State, after: State];

export function stateOf({ kind, mode, owner, data }: Description): string {
  return [kind, (mode & 0o7777).toString(8), owner, data].join(' ');
}

export function describe(state: string): Description {
  const [, kind, mode = '', owner = '', data = ''] = /^(\S+) (\S+) (\S*) (.*)$/s.exec(state) ?? [];
  return { kind: kind as Kind, mode: Number.parseInt(mode, 8), owner, data };
}

export function kindOf(state: State | undefined): Kind | undefined {
  return state?.slice(0, state.indexOf(' ')) as Kind | undefined;
}

export function isLeftOut(state: State): boolean {
  return state !== null && !/^(?:file|directory|link) /.test(state);
}

export function chunksOf(state: State | undefined): string[] {
  return kindOf(state) === 'file' ? (state?.replace(/~.*/, '').match(/[\da-f]{40}/g) ?? []) : [];
}

/** The same for two indexes that differ only in the times that `git status` refreshes. */
export function meaningOf(state: State): State {
  return kindOf(state) === 'file' ? (state as string).replace(/[\da-f+]+~/, '') : state;
}

export function isWork([, before, after]: Change): boolean {
  return meaningOf(before) !== meaningOf(after);
}

export function changeName([, before, after]: Change): 'added' | 'modified' | 'removed' {
  return before === null ? 'added' : after === null ? 'removed' : 'modified';
}

export function parentIn(path: string): string {
  const slash = path.lastIndexOf('/');
  return slash >= 0 ? path.slice(0, slash) : path === '.' ? '' : '.';
}

export function childIn(directory: string, name: string): string {
  return directory === '.' ? name : `${directory}/${name}`;
}

export function absoluteIn(workspace: string, path: string): string {
  return path === '.' ? workspace : `${workspace}/${path}`;
}

/** The directories above a path, nearest first, without the workspace. */
export function ancestorsOf(path: string): string[] {
  const found: string[] = [];
  for (let above = parentIn(path); above !== '.' && above !== ''; above = parentIn(above)) found.push(above);
  return found;
}

export function isBeneath(path: string, tree: string): boolean {
  return tree === '.' || path === tree || path.startsWith(`${tree}/`);
}

/** Parents come before their children. */
export function byPath(a: string, b: string): number {
  return a === b ? 0 : a === '.' || (b !== '.' && a < b) ? -1 : 1;
}
