// The workspace's own repository gets a private configuration and private hooks, which all its commands share.
//
// Git follows a symlink when it locks and replaces a file, so a link is mounted over `.git/config`. It leads into the
// private `.git/hooks` by a relative path, so that a copy of the repository has a configuration of its own.
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { unlessMalformed } from '../../base/expected.js';
import { writePrivateFile } from '../../base/files.js';
import { sha256 } from '../../base/hash.js';
import { look } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { addon } from '../../base/native.js';
import { Reuse } from '../../base/reuse.js';
import { changesBetween, type Values, valuesIn, valuesOf } from '../../paths/git/config-changes.js';
import type { UserConfig } from '../../paths/git/config-files.js';
import { inventoryOf, privateGitPaths } from '../../paths/git/inventory.js';
import type { Repository } from '../../paths/git/repository.js';
import { isDestination, sharedChanges } from '../../paths/git/sharing.js';
import { readOwn, replaceFile, updateConfig } from './files.js';
import { INSIDE, Kept, withoutKept } from './kept.js';
import { hooksNote, settingsNote, waitingNote } from './notes.js';
import { pullFromHost, pushToHost, undoFileModeProbe } from './private-config.js';
import { CONFIG_NAME, changedNames, copyEntries, differs, type Stamps, stampsOf } from './private-hooks.js';

export const PRIVATE_DIRECTORIES: readonly string[] = ['hooks', 'husky', 'kept'];

export interface Setup {
  /** The host directory that holds the private directories, and the state that no command sees. */
  directory: string;
  user: UserConfig;
  /** Whether a real path lies in a tree that is swept after each command. */
  isChecked(path: string): boolean;
  /** Whether a rule other than edit-host-executed hides or freezes a path. */
  isHidden(path: string): boolean;
  isFrozen(path: string): boolean;
}

interface State {
  /** Of the git directory. One of the two may change by itself, as when overlayfs copies a directory up. */
  identity?: [inode: number, birth: number];
  /** By the copy's name: the host's text when they last met, a digest of the copy's, and the differences told. */
  configs: Record<string, { base: string; settled?: string; told?: string[] }>;
  hooks: Record<string, { host: Stamps; copy: Stamps }>;
  /** The destinations that commands have removed from the host, which may not come back changed. */
  removed: Record<string, string[]>;
}

const idleWork = new Reuse<string[]>();

export class OwnRepository {
  /** The links to mount, each over one of the host's files. */
  readonly configs: { path: string; copy: string; target: string }[];
  /** The private directories to mount, by their names. */
  readonly hooks: { path: string; name: string }[];

  constructor(
    readonly repository: Repository,
    private readonly setup: Setup,
  ) {
    const { configs, hooks } = privateGitPaths(repository, setup.user);
    const gitHooks = `${repository.commonDir}/hooks`;
    const isFree = (path: string): boolean => setup.isChecked(path) && !setup.isHidden(path) && !setup.isFrozen(path);
    this.hooks = hooks.filter(isFree).map((path) => ({ path, name: path === gitHooks ? 'hooks' : 'husky' }));
    const anchor = this.hooks.some(({ path }) => path === gitHooks) ? gitHooks : undefined;
    this.configs = configs.filter(isFree).map((path) => {
      const name = CONFIG_NAME + basename(path).slice('config'.length);
      const target = anchor ? relative(parentOf(path), `${anchor}/${name}`) : `${INSIDE}/hooks/${name}`;
      return { path, copy: `${setup.directory}/hooks/${name}`, target };
    });
  }

  /** Before a command. */
  refresh(): void {
    this.#unlessIdle('refresh', (state) => {
      this.#pull(state);
      return [];
    });
  }

  /** After a command. Gives the notes. */
  settle(): string[] {
    return this.#unlessIdle('settle', (state) => {
      this.beforeGit();
      this.#pull(state);
      return [...this.#pushConfigs(state), ...this.#newHooks(state)];
    });
  }

  beforeGit(): void {
    for (const { path, copy } of this.configs) undoFileModeProbe(copy, () => readOwn(path) ?? '');
  }

  #pull(state: State): void {
    const { directory, isHidden } = this.setup;
    for (const { path, copy } of this.configs) {
      const [host, known] = [readOwn(path), state.configs[basename(copy)]];
      if (host === undefined) continue;
      // With no record of the copy, it is of another repository.
      pullFromHost(copy, known ? known.base : readOwn(copy), host);
      state.configs[basename(copy)] = { ...known, base: host, ...this.#takeOverKept(path, copy, host) };
    }
    for (const { path, name } of this.hooks) {
      const [copy, host, known] = [`${directory}/${name}`, stampsOf(path), state.hooks[name]];
      const changed = changedNames(known ? known.host : stampsOf(copy), host);
      if (changed.length > 0) copyEntries(changed, { host: path, copy, scratch: `${directory}/scratch` }, isHidden);
      state.hooks[name] = { host, copy: known?.copy ?? stampsOf(copy) };
    }
  }

  /** What the command that made the repository kept inside moves to the copy. That command has been told. */
  #takeOverKept(path: string, copy: string, host: string): State['configs'][string] | undefined {
    const kept = new Kept(`${this.setup.directory}/kept`);
    const [meant, plain] = [kept.unfold(host), withoutKept(host)];
    if (meant === host) return undefined;
    replaceFile(copy, kept.unfold(readOwn(copy) ?? host));
    const told = [...changesBetween(valuesIn(plain), valuesIn(meant))].map((change) => JSON.stringify(change));
    return { base: updateConfig(path, host, plain) ? plain : host, told };
  }

  #pushConfigs(state: State): string[] {
    const { repository, setup } = this;
    const choose = (changes: Values): Values => {
      const known = new Map([
        ...Object.entries(state.removed),
        ...valuesOf(inventoryOf(repository, setup.user).settings),
      ]);
      return sharedChanges(changes, { repository, known, isChecked: setup.isChecked });
    };
    return this.configs.flatMap(({ path, copy }) => {
      const [known, text] = [state.configs[basename(copy)], readOwn(copy)];
      if (!known || text === undefined || text === known.base || sha256(text) === known.settled) {
        if (known && text === known.base) state.configs[basename(copy)] = { base: text };
        return [];
      }
      const { host, shared, inside, waiting } = pushToHost(text, path, known.base, choose);
      const before = valuesIn(known.base);
      for (const [name, values] of shared) {
        if (values.length === 0 && isDestination(name)) state.removed[name] = before.get(name) ?? [];
      }
      const told = [...inside].map((change) => JSON.stringify(change));
      const untold = [...inside.keys()].filter((_, i) => !known.told?.includes(told[i] ?? ''));
      state.configs[basename(copy)] = { base: host, told, ...(waiting.size === 0 && { settled: sha256(text) }) };
      return [...settingsNote(path, untold), ...waitingNote(path, [...waiting.keys()])];
    });
  }

  #newHooks(state: State): string[] {
    return this.hooks.flatMap(({ path, name }) => {
      const [copy, known] = [`${this.setup.directory}/${name}`, state.hooks[name]];
      if (!known) return [];
      const now = stampsOf(copy);
      const changed = changedNames(known.copy, now).filter((hook) => differs(hook, path, copy));
      known.copy = now;
      return hooksNote(path, changed);
    });
  }

  /** Work that wrote no file and had nothing to say would do the same again, until a file that it read changes. */
  #unlessIdle(name: string, work: (state: State) => string[]): string[] {
    const inputs = [name, this.setup.directory, JSON.stringify([this.repository, this.configs, this.hooks])];
    const isIdle = (notes: string[]): boolean => notes.length === 0;
    return idleWork.get(inputs, () => this.#withState(work), isIdle);
  }

  /** One process at a time. The kernel releases the lock of one that dies. */
  #withState<T>(work: (state: State) => T): T {
    const { directory } = this.setup;
    const lock = openSync(`${directory}/lock`, 'a');
    try {
      addon().lockFile(lock);
      const stored = readOwn(`${directory}/state.json`) ?? '{}';
      const { ino = 0, birthtimeMs = 0 } = look(this.repository.commonDir) ?? {};
      const old = unlessMalformed(() => JSON.parse(stored) as State);
      const isSame = old?.identity?.[0] === ino || (old?.identity?.[1] === birthtimeMs && birthtimeMs !== 0);
      const state: State = old && isSame ? old : { configs: {}, hooks: {}, removed: {} };
      state.identity = [ino, birthtimeMs];
      const result = work(state);
      if (JSON.stringify(state) !== stored) writePrivateFile(`${directory}/state.json`, JSON.stringify(state));
      return result;
    } finally {
      closeSync(lock);
    }
  }
}

export function makePrivateDirectories(directory: string): void {
  for (const name of PRIVATE_DIRECTORIES)
    if (!look(`${directory}/${name}`)) mkdirSync(`${directory}/${name}`, { recursive: true });
}
