// The directory of shadows, as src/native/preload/git-view.c reads it. Commands can write there, so nothing in it is
// followed or trusted.
import { constants, fchmodSync, ftruncateSync, mkdirSync, renameSync, rmSync, symlinkSync, writeSync } from 'node:fs';
import { type Entry, readEntry, textOf } from '../base/entry.js';
import { unless } from '../base/expected.js';
import { list, look, trace, withDescriptor } from '../base/look.js';
import { toBytes } from '../base/names.js';
import { tidyPath } from '../base/paths.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import { FILTER_BYTES, hashOfName } from '../sandbox/monitor/name-filter.js';
import type { Fate, File } from '../sandbox/monitor/policy.js';

const IN_GIT_DIRECTORY = /\/\.git(?:\/|$)/i;

export function shadowName(path: string): string {
  return hashOfName(path).toString(16).padStart(16, '0');
}

/** The fate of a draft that may not land. Git's becomes a shadow, so that git finds what it wrote. */
export function holdBack(file: File, entry: Entry): Fate {
  if (!file.isByGit() || IN_GIT_DIRECTORY.test(file.path)) return 'held';
  new ShadowFiles(file.survey.protection.places).write(file.path, entry);
  return 'settled';
}

export class ShadowFiles {
  readonly directory: string;

  constructor(places: Places) {
    this.directory = `${workspaceStateDir(places)}/shadows`;
  }

  prepare(): void {
    if (look(`${this.directory}/filter`)?.size === FILTER_BYTES) return;
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    this.replace('filter', '\0'.repeat(FILTER_BYTES));
  }

  names(): string[] {
    return list(this.directory).flatMap(({ name }) => /^(\w{16})\.path$/.exec(name)?.[1] ?? []);
  }

  /** Undefined for a directory. */
  read(name: string): Entry | undefined {
    return readEntry(`${this.directory}/${name}`);
  }

  /** With `size` it stands for a mask, and has no content. Without an entry it is a directory. */
  write(path: string, entry: Entry | undefined, size?: number): void {
    const name = shadowName(path);
    const file = `${this.directory}/${name}`;
    this.remove(name);
    if (!entry) mkdirSync(file, { recursive: true });
    else if (entry.kind === 'symlink') unless(['EEXIST'], () => symlinkSync(toBytes(entry.target), file));
    else if (entry.kind === 'file') this.replace(name, textOf(entry), size, entry.mode);
    this.replace(`${name}.path`, path, undefined, size === undefined ? 0o644 : 0o444);
    const at = Number(hashOfName(path) % BigInt(FILTER_BYTES));
    const flags = constants.O_WRONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    withDescriptor(`${this.directory}/filter`, flags, (filter) => writeSync(filter, '1', at));
  }

  /** Made beside the directory and renamed into it, so that no planted link is written through. */
  replace(name: string, text: string, size?: number, mode = 0o644): void {
    const [draft, file] = [`${this.directory}.${process.pid}.tmp`, `${this.directory}/${name}`];
    withDescriptor(draft, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC, (descriptor) => {
      writeSync(descriptor, toBytes(text));
      if (size !== undefined) ftruncateSync(descriptor, size);
      fchmodSync(descriptor, mode);
    });
    if (look(file)?.isDirectory()) rmSync(file, { recursive: true });
    renameSync(draft, file);
  }

  remove(name: string): void {
    for (const file of [`${name}.path`, name]) rmSync(`${this.directory}/${file}`, { force: true, recursive: true });
  }

  /** Changes whenever git writes or removes the shadow. */
  stampOf(name: string): string {
    return [name, `${name}.path`].map((file) => look(`${this.directory}/${file}`)?.ctimeMs).join();
  }

  /** The path that a shadow claims to stand for, if a work tree could have that. */
  pathOf(name: string): string | undefined {
    const path = textOf(this.read(`${name}.path`));
    const isPlain = shadowName(path) === name && tidyPath(path) === path && !path.includes('\0');
    const folder = path.slice(0, path.lastIndexOf('/'));
    return isPlain && !IN_GIT_DIRECTORY.test(path) && trace(folder).real === folder ? path : undefined;
  }
}
