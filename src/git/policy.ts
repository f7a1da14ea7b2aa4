// What a command may do to the files that decide what the host's git runs, in any repository of a writable tree.

import { constants } from 'node:os';
import { basename } from 'node:path';
import {
  ABSENT,
  digestOf,
  type Entry,
  isSameEntry,
  readEntry,
  replaceEntry,
  textOf,
  writeEntry,
} from '../base/entry.js';
import { filesBeneath, list, look, trace } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import type { Places } from '../boundary/places.js';
import { dropChanges, holdChange } from '../held/holder.js';
import { parseGitConfig } from '../paths/git/config.js';
import { changesBetween, valuesIn } from '../paths/git/config-changes.js';
import { identityOf } from '../paths/git/files.js';
import { gitRules } from '../paths/git/keys.js';
import { ownCommonDir } from '../paths/git/worktrees.js';
import type { Survey } from '../paths/survey.js';
import type { Fate, File, FilePolicy, Finished, Move, Refusal, Rule } from '../sandbox/monitor/policy.js';
import { surveyAgainAround } from '../sandbox/monitor/rules.js';
import type { Part, Settlement } from '../sandbox/part.js';
import {
  firstToComeAlive,
  gitDirectoryAround,
  isGitDirectory,
  nameOf,
  type Role,
  repositoryOf,
  roleOf,
  STRUCTURE,
} from './git-directories.js';
import { hooksNote, settingsNote, stepsNote, waitingNote } from './notes.js';
import { asScript, PrivateFiles } from './private-files.js';
import { Settings, withText } from './settings.js';
import { beforeNewIndex, indexWithoutMarks } from './shadows.js';
import { otherWorktreeNames, otherWorktreeRule } from './worktrees.js';

const { EBUSY, EPERM } = constants.errno;
const INDEXES = ['.git/index', 'worktrees/*/index', 'modules/*/index'];
const EXEC_LINE = /^([ \t]*(?:exec|x)[ \t\r]+)([^\n]*)/gm;
const FAILING_STEP = 'echo "agint-bash: this step runs only inside the sandbox." >&2; false';
/** As `git lfs` writes them. They run only the host's own git-lfs, and without them its pushes would leave files out. */
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (?:echo >&2|printf >&2 "\\n%s\\n\\n") "(?:[\w ,.'/()-]|\\n)*"; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n$/;

const refused = (path: string, why: string): Refusal => ({
  errno: EPERM,
  note: `${path} cannot be made: ${why} (edit-host-executed).`,
});

export class GitFiles implements FilePolicy, Part {
  readonly #store: PrivateFiles;
  readonly #settings: Settings;
  /** What this sandbox has made under git's names in folders that were not git's yet. */
  readonly #made = new Set<string>();
  /** The files that have been changed since the last notes, each with what the sandbox had before. */
  readonly #changed = new Map<
    string,
    { role: Role; folder: string; before: Entry; survey: Survey; isWaiting?: boolean; link?: Entry }
  >();

  constructor(private readonly places: Places) {
    this.#store = new PrivateFiles(places);
    this.#settings = new Settings(this.#store, places);
  }

  names(survey: Survey): ReturnType<FilePolicy['names']> {
    const steering = Object.keys(gitRules.steering_files).map((name) => (name.includes('/') ? name : `${name}/*`));
    const own = [
      '.git',
      'commondir',
      'config',
      'config.lock',
      'config.worktree*',
      'hooks/',
      'index.lock',
      ...STRUCTURE,
    ];
    const hooks = survey.hookFolders.map((folder) => `${folder}/`);
    return { read: INDEXES, change: [...own, ...steering, ...hooks, ...otherWorktreeNames(survey)] };
  }

  ruleFor(file: File): Rule | undefined {
    const { path, kind, survey } = file;
    if (!survey.isWritable(path)) return undefined;
    const theirs = otherWorktreeRule(file);
    if (theirs) return theirs;
    const found = roleOf(path, file);
    if (
      kind === 'file' &&
      !found &&
      /\/index(?:\.lock)?$/.test(path) &&
      look(`${parentOf(path)}/HEAD`) &&
      isOrdinary(file)
    ) {
      if (path.endsWith('.lock')) return { beforeRemoval: () => beforeNewIndex(this.places, path) ?? false };
      return { view: () => indexWithoutMarks(this.places, path) };
    }
    const pinned = survey.namedAt(path).some(({ isLasting }) => isLasting)
      ? {
          errno: EBUSY,
          note: `${path} cannot be removed or renamed here, because the host's git runs what it says (edit-host-executed).`,
        }
      : undefined;
    if (kind === 'directory') return this.#directoryRule(file, found?.role, pinned);
    if (kind === 'symlink' && (!found || found.role === 'sample')) return this.#linkRule(file, pinned);
    if (!found)
      return file.stats || !/\/(?:config(?:\.worktree)?|hooks\/[^/]+)$/i.test(path)
        ? undefined
        : this.#mayBecomeGits(file);
    const { role, folder } = found;
    if (role === 'sample') return {};
    if (kind === 'other' || (kind === 'symlink' && role !== 'hook')) {
      return {
        pinned,
        folder,
        refusal:
          file.stats?.isFile() === false ? undefined : refused(path, "the host's git would take it for its own file"),
      };
    }
    return { folder, isRun: true, pinned, ...this.#fileRule(file, role, folder, pinned !== undefined) };
  }

  /** A folder becomes a git directory with its last missing part, and what lies in it then begins to count. */
  beforeCreation(file: File): Refusal | undefined {
    const { path, survey } = file;
    const [name, parent] = [nameOf(path, file), parentOf(path)];
    const isStructure = STRUCTURE.some((each) => each.toLowerCase() === name.toLowerCase());
    const completes = isStructure && !isGitDirectory(parent, file) && isGitDirectory(parent, file, name);
    if (!survey.isWritable(path) || !(completes || (name === '.git' && file.kind === 'directory'))) return undefined;
    const alive = firstToComeAlive(repositoryOf(completes ? parent : path), survey);
    if (alive) return refused(path, `the host's git would then run ${alive}`);
    return completes ? this.#adopt(parent, file) : undefined;
  }

  /** A git directory that leaves its work tree, or comes to where a pointer leads, gives its settings to other files. */
  beforeMove({ from, to, survey }: Move): Refusal | undefined {
    const arriving = survey.repositories.flatMap(({ workTree, gitDir }) =>
      isWithin(gitDir, to) ? [[from + gitDir.slice(to.length), workTree]] : [],
    );
    for (const [gitDir = '', workTree] of [...arriving, ...(basename(to) === '.git' ? [[from, parentOf(to)]] : [])]) {
      const alive = firstToComeAlive(repositoryOf(gitDir, workTree), survey);
      if (alive) return refused(to, `the host's git would then run ${alive}`);
    }
    return undefined;
  }

  /** Nothing is said of what has gone again, nor of a copy of what another repository has. */
  settle(): Partial<Settlement> {
    const hooks = new Map<string, string[]>();
    const quarantined = this.#settings.takeHeld();
    const notes = [...this.#changed].flatMap(([path, { role, folder, before, survey, isWaiting, link }]) => {
      const now = folder === identityOf(parentOf(path)) ? this.#view(path, role) : undefined;
      const isOwn =
        role === 'hook'
          ? survey.namedAt(path).some(({ isLasting }) => isLasting)
          : parentOf(path) === ownCommonDir(this.places.workspace);
      if (role === 'hook' && isOwn && gitRules.hooks.includes(basename(path))) {
        if (now?.kind !== 'file') dropChanges(this.places, (change) => change.path === path);
        else if (!isSameEntry(now, before)) quarantined.push(holdChange(this.places, path, link ?? now));
        if (now?.kind === 'file') return [];
      }
      if (role === 'config' && isOwn) quarantined.push(...this.#settings.holdHooks(path, before));
      if (!now || isSameEntry(now, before) || (before.kind === 'absent' && this.#isCopy(path, role, now, survey)))
        return [];
      if (role === 'steps') return stepsNote(path);
      if (role === 'hook') hooks.set(parentOf(path), [...(hooks.get(parentOf(path)) ?? []), basename(path)]);
      if (role !== 'config') return [];
      const news = changesBetween(valuesIn(textOf(before)), valuesIn(textOf(now)));
      const names = [...changesBetween(valuesIn(textOf(readEntry(path))), valuesIn(textOf(now))).keys()].filter(
        (name) => news.has(name),
      );
      return (isWaiting ? waitingNote : settingsNote)(path, names);
    });
    this.#changed.clear();
    return {
      quarantined,
      notes: [...notes, ...[...hooks].flatMap(([directory, names]) => hooksNote(directory, names))],
    };
  }

  #fileRule(file: File, role: Role, folder: string, isLasting: boolean): Rule {
    const { path, survey } = file;
    const view = (): Entry | undefined => this.#view(path, role);
    const landing = (admits: (entry: Entry) => boolean): Rule => ({
      admits,
      accept({ entry, put }) {
        if (!isSameEntry(file.read(), entry) && !(admits(entry) && put(entry))) return 'held';
        surveyAgainAround(path);
        return 'settled';
      },
    });
    switch (role) {
      case 'config':
        return {
          ...{ view, hasFreeMode: true },
          admits: (entry) => this.#isHarmlessConfig(entry, file.onDisk(path), survey),
          accept: (draft) => this.#acceptConfig(path, survey, draft),
          beforeRemoval: () => this.#settings.remove(path) ?? false,
        };
      // The host's git renames whatever has this name, so that is never more than what it has already.
      case 'lock': {
        const placeholder = withText(textOf(readEntry(path.slice(0, -'.lock'.length))), undefined);
        return { placeholder, pinned: undefined, hasFreeMode: true, accept: () => 'draft', admits: () => true };
      }
      case 'hook':
        return {
          // A hook of the workspace's own repository only seems to go.
          ...{ view, pinned: undefined, admits: (entry) => LFS_HOOK.test(textOf(entry)) },
          accept: (draft) => this.#acceptHook(path, survey, draft),
          beforeRemoval: () => {
            const host = file.read() ?? ABSENT;
            const stays = isLasting && host.kind !== 'absent';
            if (isLasting) this.#noteChange(path, role, survey, view() ?? host);
            this.#store.set(path, { entry: stays ? ABSENT : undefined, base: digestOf(host) });
            return stays;
          },
        };
      case 'steps':
        return {
          view,
          admits: (entry) => !textOf(entry).match(EXEC_LINE),
          accept: (draft) => this.#acceptSteps(path, survey, draft),
          beforeRemoval: () => this.#store.set(path, { base: '' }) ?? false,
        };
      case 'strategy':
        return landing((entry) => namesPlainStrategy(path, textOf(entry)));
      case 'commondir':
        return {
          ...landing((entry) => textOf(entry) === '../..\n' && nameOf(parentOf(folder), file) === 'worktrees'),
          folder: parentOf(parentOf(folder)),
        };
      case 'pointer':
        return { ...landing((entry) => this.#isHarmlessPointer(entry, file)), folder: undefined };
      default:
        return landing(() => false);
    }
  }

  #directoryRule(file: File, role: Role | undefined, pinned: Refusal | undefined): Rule | undefined {
    const { path, survey } = file;
    const name = nameOf(path, file);
    const isGits =
      name === '.git' ||
      (name === 'hooks' && isGitDirectory(parentOf(path), file)) ||
      survey.hookFolders.includes(path);
    if (role === 'config' || role === 'commondir')
      return { refusal: file.stats ? undefined : refused(path, "the host's git would fail on it") };
    const afterCreation = (): void => surveyAgainAround(path);
    if (!isGits)
      return role === 'hook'
        ? {}
        : STRUCTURE.includes(name) && isGitDirectory(parentOf(path), file, name)
          ? { afterCreation }
          : undefined;
    return {
      pinned,
      afterCreation,
      beforeRemoval: () => (list(path).length === 0 && this.#store.forgetFolder(path)) || false,
    };
  }

  /** The host's git writes through a link among its files, and a push runs the hooks at the end of one. */
  #linkRule(file: File, pinned: Refusal | undefined): Rule | undefined {
    const { path, survey } = file;
    const gitDir = gitDirectoryAround(path, file);
    if (!gitDir && !survey.reachedRepositories.some((each) => isWithin(each, path))) return undefined;
    const admits = (entry: Entry): boolean => {
      const text = entry.kind === 'symlink' ? entry.target : '';
      const target = `${parentOf(path)}/${text}`;
      // `git init` makes such a link in order to see whether it can.
      const isHead = basename(path) === 'HEAD' && /^refs\/(?!.*\.\.)/.test(text);
      return (
        gitDir !== undefined &&
        (isHead ||
          (/^\w+$/.test(text) &&
            !roleOf(target, file) &&
            !roleOf(`${target}/x`, file) &&
            !roleOf(`${path}/x`, file) &&
            !look(target)))
      );
    };
    return {
      pinned,
      folder: gitDir,
      isRun: true,
      admits,
      accept: ({ entry, put }) => (admits(entry) && put(entry) ? 'settled' : 'held'),
    };
  }

  /** `git init --bare` writes the settings before the folder has all that makes it a git directory. */
  #mayBecomeGits({ path }: File): undefined {
    this.#made.add(path);
    return undefined;
  }

  #adopt(folder: string, file: File): Refusal | undefined {
    const { path, survey } = file;
    const within = ['config', 'config.worktree', 'commondir', 'hooks', ...Object.keys(gitRules.steering_files)].map(
      (name) => `${folder}/${name}`,
    );
    const links = list(folder).flatMap((entry) => (entry.isSymbolicLink() ? `${folder}/${entry.name}` : []));
    const paths = [
      ...links,
      ...within.flatMap((each) => (look(each)?.isDirectory() ? filesBeneath(each) : look(each) ? each : [])),
    ];
    const counting = paths.filter((each) => !each.endsWith('.sample'));
    const isConfig = (each: string): boolean => /\/config(?:\.worktree)?$/.test(each);
    const isHarmless = (each: string): boolean =>
      isConfig(each) && this.#isHarmlessConfig(readEntry(each), each, survey);
    const foreign = counting.find(
      (each) => !(this.#made.has(each) && readEntry(each)?.kind === 'file') && !isHarmless(each),
    );
    if (foreign)
      return refused(path, `${folder} would become a git directory, and the host's git would act on ${foreign}`);
    for (const each of counting) {
      const entry = readEntry(each) ?? ABSENT;
      const put = (wanted: Entry): boolean => replaceEntry(each, wanted, ABSENT);
      // It may have a writer, or another name.
      if (isHarmless(each)) replaceEntry(each, entry, entry);
      else {
        writeEntry(each, ABSENT);
        const draft = { entry, start: ABSENT, put };
        if (isConfig(each)) this.#acceptConfig(each, survey, draft);
        else this.#acceptHook(each, survey, draft);
      }
    }
    return undefined;
  }

  #isHarmlessConfig(entry: Entry | undefined, path: string, survey: Survey): boolean {
    const text = textOf(entry);
    const isUnderstood = entry?.kind === 'file' && (parseGitConfig(text).complete || !text.includes('['));
    return isUnderstood && this.#settings.unshared('', text, path, repositoryOf(parentOf(path)), survey).size === 0;
  }

  /** Git must find its directory where the host's settings are known, and those may not bring any file to life. */
  #isHarmlessPointer(entry: Entry, file: File): boolean {
    const { path, survey, onDisk } = file;
    const text = /^gitdir: ([^\0\r\n]+)[\r\n]*$/.exec(textOf(entry))?.[1];
    if (text === undefined) return false;
    const leadsTo = (start: string): string => trace(text.startsWith('/') ? text : `${parentOf(start)}/${text}`).real;
    const [target, earlier] = [leadsTo(path), leadsTo(onDisk(path))];
    const isAsBefore = onDisk(path) !== path && onDisk(target) === earlier;
    return (
      isAsBefore ||
      (survey.isWritable(target) && !firstToComeAlive(repositoryOf(onDisk(target), parentOf(onDisk(path))), survey))
    );
  }

  #acceptConfig(path: string, survey: Survey, draft: Finished): Fate {
    const change = this.#noteChange(path, 'config', survey, draft.start);
    change.isWaiting = !this.#settings.accept(path, repositoryOf(parentOf(path)), survey, draft);
    if (/url|worktree/i.test(textOf(draft.entry))) surveyAgainAround(path);
    return 'settled';
  }

  #acceptHook(path: string, survey: Survey, { entry: given, start, put }: Finished): Fate {
    const host = readEntry(path) ?? ABSENT;
    const entry = given.kind === 'symlink' && !isSameEntry(host, given) ? asScript(given.target) : given;
    const isLfs = LFS_HOOK.test(textOf(entry)) && (host.kind === 'absent' || LFS_HOOK.test(textOf(host)));
    const hasLanded = isSameEntry(host, entry) || (isLfs && put(entry, host));
    this.#noteChange(path, 'hook', survey, start).link = given.kind === 'symlink' ? given : undefined;
    this.#store.set(path, { entry: hasLanded ? undefined : entry, base: digestOf(host) });
    return 'settled';
  }

  /** A rebase's new `exec` steps work inside, and fail on the host. */
  #acceptSteps(path: string, survey: Survey, { entry, start, put }: Finished): Fate {
    const host = readEntry(path) ?? ABSENT;
    const known = new Set(Array.from(textOf(host).matchAll(EXEC_LINE), ([, , command]) => command));
    const text = textOf(entry).replace(EXEC_LINE, (line, word: string, command: string) =>
      known.has(command) ? line : word + FAILING_STEP,
    );
    if (!put(withText(text, entry), host)) throw new Error('the host changed the file meanwhile');
    this.#noteChange(path, 'steps', survey, start);
    this.#store.set(path, { entry: text === textOf(entry) ? undefined : entry, base: digestOf(withText(text, entry)) });
    return 'settled';
  }

  /** The host's change of a hook, or of a rebase, ends the sandbox's version. */
  #view(path: string, role: Role): Entry | undefined {
    if (role === 'config') return this.#settings.view(path);
    const known = this.#store.get(path);
    return known && known.base === digestOf(readEntry(path) ?? ABSENT) ? known.entry : undefined;
  }

  #noteChange(path: string, role: Role, survey: Survey, before: Entry): { isWaiting?: boolean; link?: Entry } {
    const [folder, known] = [identityOf(parentOf(path)), this.#changed.get(path)];
    const change = known?.folder === folder ? known : { role, folder, before, survey };
    this.#changed.set(path, change);
    return change;
  }

  #isCopy(path: string, role: Role, entry: Entry, { repositories }: Survey): boolean {
    const name = role === 'hook' ? `hooks/${basename(path)}` : basename(path);
    const others = repositories.map(({ commonDir }) => `${commonDir}/${name}`).filter((other) => other !== path);
    return others.some((other) => textOf(this.#view(other, role) ?? readEntry(other)) === textOf(entry));
  }
}

/** Git runs git-merge-NAME, which with a slash in it is a path. */
function namesPlainStrategy(path: string, text: string): boolean {
  const names = path.endsWith('/opts') ? (valuesIn(text).get('options.strategy') ?? []) : [text.trim()];
  return names.every((name) => /^[\w-]*$/.test(name)) && !/strategy\s*=.*\//i.test(text);
}

/** No later policy has a rule for it. */
function isOrdinary({ path, names, survey }: File): boolean {
  const { inventory } = survey.protection;
  const isListed = (name: string): boolean =>
    !!inventory?.kindOf(name) || survey.protection.allPaths.covers(name, () => false);
  return survey.namedAt(path).length === 0 && !names.some(isListed);
}
