// How a nested repository keeps settings, hooks and steps for the sandbox alone. A mount would stop its removal, so they
// move to a directory that only the sandbox has, and the repository holds a pointer: an include, a link or a path.
import { mkdirSync } from 'node:fs';
import { sha256 } from '../../base/hash.js';
import { formatGitConfig, keyOf, parseGitConfig, setting } from '../../paths/git/config.js';
import {
  applyChanges,
  changesBetween,
  settingsOf,
  type Values,
  valuesIn,
  valuesOf,
} from '../../paths/git/config-changes.js';
import { readOwn, replaceFile } from './files.js';

/** Where the sandbox sees the private directories. The host has no such place. */
export const INSIDE = '/run/agint-git';
const KEPT = `${INSIDE}/kept/`;
const INCLUDE = 'include.path';
const EXEC_LINE = /^([ \t]*(?:exec|x)[ \t\r]+)([^\n]*)/gm;

export function isKept(path: string): boolean {
  return path.startsWith(KEPT) && /^\w+$/.test(path.slice(KEPT.length));
}

export class Kept {
  /** `directory` is the host's name for it. Commands can write there, so what is read from it is checked again. */
  constructor(private readonly directory: string) {}

  /** Gives the sandbox's name for the file. */
  add(key: string, text: string, mode = 0o644): string {
    const name = sha256(key).slice(0, 24);
    mkdirSync(this.directory, { recursive: true });
    replaceFile(`${this.directory}/${name}`, text, mode);
    return KEPT + name;
  }

  onHost(path: string): string {
    return `${this.directory}/${path.slice(KEPT.length)}`;
  }

  /** A configuration as the sandbox means it, with what was kept put back. */
  unfold(text: string): string {
    const includes = text.includes(KEPT) ? (valuesIn(text).get(INCLUDE) ?? []) : [];
    const kept = includes.filter(isKept).map((path) => readOwn(`${this.onHost(path)}.changes`));
    // One that we do not have belongs to another workspace, which holds this one.
    if (kept.length === 0 || kept.includes(undefined)) return text;
    return applyChanges(withoutKept(text), valuesIn(kept.join('')));
  }

  /**
   * What the host is to have of a configuration, given what it had: the changes that `choose` picks, and all removals,
   * which an include cannot express. The others are kept.
   */
  fold(
    text: string,
    before: string,
    choose: (changes: Values) => Values,
  ): { text: string; changes: Values; inside: Values } {
    const unfolded = this.unfold(text);
    const { settings, complete } = parseGitConfig(unfolded);
    const own = complete ? withoutKept(unfolded) : withoutKept(before) || formatGitConfig(settings);
    const had = valuesIn(withoutKept(before));
    const changes = changesBetween(had, valuesOf(parseGitConfig(own).settings));
    const isRemoval = (name: string, values: string[]): boolean =>
      values.every((value) => had.get(name)?.includes(value));
    const shared = choose(new Map([...changes].filter(([, values]) => values.length > 0)));
    const inside = new Map([...changes].filter(([name, values]) => !shared.has(name) && !isRemoval(name, values)));
    if (inside.size === 0) return { text: complete ? unfolded : own, changes, inside };

    const wanted = settingsOf(inside);
    // A second `url` would add to the host's, not replace it.
    const effective = wanted.map((entry) => {
      const old = keyOf(entry) === 'remote.*.url' && had.get(`remote.${entry.subsection}.url`);
      return old && !old.includes(entry.value) && old.length === inside.get(`remote.${entry.subsection}.url`)?.length
        ? setting('url.insteadof', old[0] ?? '', entry.value)
        : entry;
    });
    const path = this.add(JSON.stringify([wanted, effective]), formatGitConfig(effective));
    replaceFile(`${this.onHost(path)}.changes`, formatGitConfig(wanted));
    const reverted = applyChanges(own, new Map([...inside.keys()].map((name) => [name, had.get(name) ?? []])));
    const pointer = formatGitConfig([setting(INCLUDE, path)]);
    return { text: `${reverted.replace(/(?<=[^\n])$/, '\n')}${pointer}`, changes, inside };
  }

  /** A rebase's todo list whose new `exec` steps work inside, and fail on the host. */
  foldSteps(text: string, before: string): string {
    const known = new Set(Array.from(before.matchAll(EXEC_LINE), ([, , command]) => command));
    return text.replace(EXEC_LINE, (line, start: string, command: string) =>
      known.has(command) || isKept(command) ? line : start + this.add(command, `#!/bin/sh\n${command}\n`, 0o755),
    );
  }
}

export function withoutKept(text: string): string {
  const includes = text.includes(KEPT) ? (valuesIn(text).get(INCLUDE) ?? []) : [];
  return includes.some(isKept)
    ? applyChanges(text, new Map([[INCLUDE, includes.filter((path) => !isKept(path))]]))
    : text;
}
