// What the host runs is written as a draft. That lands if it is known or changes nothing that runs, and is held otherwise.

import { constants } from 'node:os';
import { resolve } from 'node:path';
import { ABSENT, type Entry, isSameEntry, readEntry, replaceEntry, textOf } from '../base/entry.js';
import { filesBeneath, trace, tryLstat } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import { keyOf, parseGitConfig, type Setting } from '../paths/git/config.js';
import { isInclude } from '../paths/git/config-files.js';
import { isOfKind } from '../paths/git/keys.js';
import { changesWhatRuns } from '../paths/host-run/content.js';
import type { Inventory, Kind } from '../paths/host-run/inventory.js';
import { scriptsNamedIn } from '../paths/host-run/named-scripts.js';
import type { Protection } from '../paths/protection.js';
import type { Survey } from '../paths/survey.js';
import type { File, FilePolicy, FileRule, Move, Refusal } from '../sandbox/monitor/policy.js';
import { surveyAgainAround } from '../sandbox/monitor/rules.js';
import { dropChanges } from './holder.js';
import { isKnownName, isKnownVersion, noteOnDisk } from './known-versions.js';
import { holdBack, updateShadow } from './shadow-files.js';

const { EBUSY, EPERM } = constants.errno;
const MOST_REMEMBERED = 1000;
const LARGEST_REMEMBERED = 2 ** 20;

/** A file that this sandbox has removed, and the scripts that were named then, as they were. */
interface Removed {
  entry: Entry;
  scripts: Map<string, string>;
}

export class HostRunFiles implements FilePolicy {
  readonly #removed = new Map<string, Removed>();

  constructor(
    private readonly protection: Protection,
    private readonly inventory: Inventory,
  ) {}

  names({ named }: Survey): ReturnType<FilePolicy['names']> {
    return {
      change: [
        ...this.inventory.paths.tails,
        ...this.protection.paths('hostRun').tails,
        ...named.map(({ path }) => `${path}/`),
      ],
    };
  }

  ruleFor(file: File): FileRule | undefined {
    const { path, names, kind, survey } = file;
    if (!survey.isWritable(path)) return undefined;
    const kinds = this.#kindsOf(file);
    const leadsFurther =
      kind === 'symlink' && (names.some((name) => this.inventory.mayLeadToListed(name)) || this.#leadsToNamed(file));
    if (kinds.length === 0 && !leadsFurther) return undefined;

    // Git removes a file before it writes another version, and a folder once that is empty.
    const mayGo = (): boolean => file.isByGit() && (!file.stats || kind === 'directory' || isKnownName(survey, path));
    const pinned =
      this.#isLasting(file) && !mayGo()
        ? {
            errno: EBUSY,
            note: `${path} cannot be removed or renamed here, because the host runs what it says (edit-host-executed). Ask the operator to make the change.`,
          }
        : undefined;
    const folder =
      survey.namedAt(path)[0]?.folder ?? this.inventory.folderOf(path) ?? (leadsFurther ? parentOf(path) : undefined);
    // One of these in a file's place would stop whoever reads that file.
    if (kind === 'other' || (kind === 'directory' && /\.(?:jsonc?|ya?ml|toml)$/.test(path))) {
      return {
        pinned,
        folder,
        refusal: file.stats
          ? undefined
          : { errno: EPERM, note: `The host would act on ${path}, so it can only be a file (edit-host-executed).` },
      };
    }
    if (kind === 'directory') return { pinned, folder };
    const admits = (entry: Entry): boolean => {
      if (this.#isHarmless(file, kinds, entry)) return true;
      if (isArmedInclude(file, entry)) return false;
      const isAllowed =
        (kinds.length === 0 && this.#linksSkills(file, entry)) || isKnownVersion(survey, path, entry, folder);
      return isAllowed && this.#putsOnlyKnownInForce(file, entry, folder);
    };
    return {
      ...{ pinned, folder, admits, isRun: true },
      isShadowed: (kinds.includes('whole') || kind === 'symlink') && !file.isByGit(),
      beforeRemoval: () => {
        updateShadow(file, ABSENT);
        return this.#remember(file);
      },
      accept: ({ entry, written, put }) => {
        updateShadow(file, written);
        if (!admits(entry) || !(isSameEntry(file.read(), entry) || put(entry))) {
          this.#putBack(file);
          return holdBack(file, written);
        }
        this.#removed.delete(path);
        const scripts = names.flatMap((name) =>
          scriptsNamedIn(this.inventory, this.protection.places, name, textOf(entry)),
        );
        if (entry.kind === 'symlink' || scripts.length > 0) surveyAgainAround(path);
        dropChanges(this.protection.places, path);
        return 'settled';
      },
    };
  }

  /** Settings name a script by a path from their own folder, so after a move they might name another. */
  beforeMove({ from, to, survey }: Move): Refusal | undefined {
    const left = survey.named.find(
      ({ path, folder }) =>
        isWithin(folder, from) && !isWithin(path, from) && !survey.namedAt(path).some((other) => other.isLasting),
    );
    const note = `${from} cannot be moved to ${to}: its settings have the host run ${left?.path}, which would stay behind (edit-host-executed).`;
    return left && parentOf(from) !== parentOf(to) ? { errno: EPERM, note } : undefined;
  }

  #kindsOf({ path, names, survey }: File): Kind[] {
    const isListed =
      survey.namedAt(path).length > 0 ||
      names.some((name) => this.protection.paths('hostRun').covers(name, () => true));
    return isListed ? ['whole'] : names.flatMap((name) => this.inventory.kindOf(name) ?? []);
  }

  #leadsToNamed({ path, survey }: File): boolean {
    const fixed = this.protection.allPaths.fixedPaths();
    return [...fixed, ...survey.named.map((named) => named.path), ...survey.aliases.map(([, real]) => real)].some(
      (each) => isWithin(each, path),
    );
  }

  #isLasting({ path, names, survey }: File): boolean {
    const hostRun = this.protection.paths('hostRun');
    const isOwn = (name: string): boolean => this.inventory.isFrozen(name) || hostRun.covers(name, () => true);
    const leadsToOwn = survey.aliases.some(([name, real]) => real === path && isOwn(name));
    return leadsToOwn || names.some(isOwn) || survey.namedAt(path).some(({ isLasting }) => isLasting);
  }

  #isHarmless(file: File, kinds: Kind[], entry: Entry): boolean {
    const before = (file.stats ? file.read() : this.#earlier(file)) ?? ABSENT;
    if (isSameEntry(before, entry) && (entry.kind === 'file' || file.stats)) return true;
    if (entry.kind === 'symlink') return false;
    return kinds.every((test) => test !== 'whole' && !changesWhatRuns(test, textOf(before), textOf(entry)));
  }

  /** A link from one client's skill to another's need not be known: what it leads to is judged in the same way. */
  #linksSkills({ path, names, survey }: File, entry: Entry): boolean {
    if (entry.kind !== 'symlink') return false;
    const { real, links } = trace(resolve(parentOf(path), entry.target));
    const isProse = (name: string): boolean => typeof this.inventory.kindOf(`${name}/SKILL.md`) === 'function';
    const isSkill = (name: string): boolean =>
      isProse(name) && isProse(parentOf(name)) && !isProse(parentOf(parentOf(name)));
    return links.length === 0 && survey.isWritable(real) && [...names, real].every(isSkill);
  }

  /** That is the scripts that it names, or all that lies behind a link. */
  #putsOnlyKnownInForce({ path, names, survey, onDisk }: File, entry: Entry, folder: string | undefined): boolean {
    const unguarded = (each: string): boolean =>
      survey.isWritable(each) && survey.namedAt(each).length === 0 && tryLstat(onDisk(each)) !== undefined;
    const scriptsOf = (name: string, text: string): string[] =>
      scriptsNamedIn(this.inventory, this.protection.places, name, text).map((script) => script.path);
    const coming = names.flatMap((name) => scriptsOf(name, textOf(entry)));
    if (entry.kind === 'symlink') {
      const { real, stats } = trace(onDisk(resolve(parentOf(path), entry.target)));
      // After a name, `..` may lead elsewhere than `resolve` says.
      const afterAscent = entry.target.replace(/^(?:\.\.\/)+/, '');
      if (afterAscent.split('/').includes('..')) return false;
      const behind = !survey.isWritable(real) ? [] : stats?.isDirectory() ? filesBeneath(real) : [real];
      for (const each of behind) {
        const [name, text] = [path + each.slice(real.length), textOf(readEntry(each))];
        const kind =
          survey.namedAt(name).length > 0 || tryLstat(each)?.isSymbolicLink() ? 'whole' : this.inventory.kindOf(name);
        const isJudged = typeof this.inventory.kindOf(each) === 'function';
        if (kind === 'whole' || (kind && (!isJudged || kind(text) !== ''))) coming.push(each, ...scriptsOf(name, text));
      }
    }
    return coming.filter(unguarded).every((each) => {
      const found = readEntry(onDisk(each));
      // It may have a writer, or another name.
      return found && isKnownVersion(survey, each, found, folder) && replaceEntry(onDisk(each), found, found);
    });
  }

  #remember({ path, read, survey }: File): false {
    const entry = read();
    if (!path.includes('/node_modules/')) noteOnDisk(survey, [[path, entry]]);
    if (!entry || textOf(entry).length > LARGEST_REMEMBERED || this.#removed.size >= MOST_REMEMBERED) return false;
    const scripts = survey.named.filter(({ folder }) => isWithin(path, folder)).map((named) => named.path);
    this.#removed.set(path, { entry, scripts: new Map(scripts.map((script) => [script, stampOf(script)])) });
    return false;
  }

  /** What the host had there until this sandbox removed it, unless a script that it named has been changed since. */
  #earlier({ path, survey }: File): Entry | undefined {
    const { entry, scripts = [] } = this.#removed.get(path) ?? {};
    const isAsItWas = ([script, stamp]: [string, string]): boolean =>
      survey.namedAt(script).length > 0 || !tryLstat(script) || stampOf(script) === stamp;
    return [...scripts].every(isAsItWas) ? entry : undefined;
  }

  /** Git and tar remove a file before they write its new version. Holding that back must not cost the old one. */
  #putBack(file: File): undefined {
    const entry = this.#earlier(file);
    if (entry && entry.kind !== 'absent' && replaceEntry(file.path, entry, ABSENT)) surveyAgainAround(file.path);
    this.#removed.delete(file.path);
  }
}

/** Settings that git includes could name scripts in any of its work trees. */
function isArmedInclude({ path, survey }: File, entry: Entry): boolean {
  const isArmed = (each: Setting): boolean =>
    isInclude(each) || isOfKind('commands', each) || ['core.hookspath', 'core.worktree'].includes(keyOf(each));
  return survey.namedAt(path).length > 0 && parseGitConfig(textOf(entry)).settings.some(isArmed);
}

function stampOf(path: string): string {
  const { ino, ctimeMs } = tryLstat(path) ?? {};
  return `${ino} ${ctimeMs}`;
}
