// What a command may do with a secret, and with what a rule hides. A file with a secret's name is open only if its
// content is a command's own, or is what git holds.

import { constants } from 'node:os';
import { basename } from 'node:path';
import { ABSENT, type Entry, type FileEntry, isSameEntry, textOf } from '../base/entry.js';
import { filesBeneath, list, trace, tryLstat } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import { shellWord } from '../base/quote.js';
import type { FileKind } from '../boundary/facts.js';
import { OwnFiles } from '../paths/own-files.js';
import type { Protection } from '../paths/protection.js';
import { IGNORE_FILES, isSearched } from '../paths/searches.js';
import { isOnlyCertificates } from '../paths/secrets.js';
import type { Survey } from '../paths/survey.js';
import { isSourceName, TrackedSource } from '../paths/tracked-source.js';
import { type SandboxScope, treeOf } from '../paths/trees.js';
import { markNames } from '../sandbox/monitor/name-filter.js';
import type { Fate, File, FilePolicy, FileRule, Finished, Refusal } from '../sandbox/monitor/policy.js';
import { fileNamed, surveyAgainAround } from '../sandbox/monitor/rules.js';
import type { Part, Settlement } from '../sandbox/part.js';
import { secretRules } from '../tokens/data.js';
import { isEnvFile } from '../tokens/env-file.js';
import { holdsStandIn } from '../tokens/stand-in.js';
import { archiveRefusal, isArchive, removeIfHoldsView } from './archives.js';
import type { Committed } from './committed.js';
import { Copies } from './copies.js';
import { EnvViews, hasEnvName } from './env-views.js';
import { KnownValues } from './known.js';
import { EMPTY_FILE, holdInstead, MASK_TEXT } from './mask.js';
import { keysIn, PrivateKeys } from './private-keys.js';
import { Readings, type View } from './readings.js';
import { SettingsFiles } from './settings.js';

const { EACCES, EBUSY, EPERM, EROFS } = constants.errno;
const KEY_NAME = /\.(?:pem|key|p12|pfx|jks|keystore|ppk)$|^id_/;
/** Git's names for the mask's text, by SHA-1 and by SHA-256, less the folder that it keeps each in. */
const MASK_OBJECTS = [
  '3b13b260000bc5b7a382ebbdd66afee620c8bf',
  'e353ca6794d461438e4dfa6ff141d7d3583f58d9843ec3f7f6b956f01f6db3',
];

const noticed = new WeakSet<Survey>();

export class SecretFiles implements Part {
  readonly #own: OwnFiles;
  readonly #source: TrackedSource;
  readonly #known: KnownValues;
  readonly #views: EnvViews;
  readonly #keys: PrivateKeys;
  readonly #settings: SettingsFiles;
  readonly #readings: Readings;
  /** The operator's value of each variable whose stand-in the proxy exchanges. */
  readonly #lent: Record<string, string | undefined>;
  /** What has been appended to each secret. */
  readonly #appended = new Map<string, Buffer>();
  readonly #copies: Copies;
  /** The virtualenvs that are being removed, which lose the file that they are known by before the rest. */
  readonly #virtualenvs = new Set<string>();
  /** Those that the command has changed. */
  readonly #archives = new Set<string>();

  /** Comes before every other policy. */
  readonly closed: FilePolicy = {
    names: (survey) => this.#names(survey),
    ruleFor: (file) => this.#closedRule(file),
    amend: (file, rule) => this.#rememberingIndex(file, this.#settings.amend(file, rule)),
    beforeCreation: (file) => this.#beforeCreation(file),
    beforeMove: (move) => this.#keys.beforeMove(move),
  };

  /** Comes after them, since a name may be frozen or run by the host as well. */
  readonly open: FilePolicy = { names: () => ({}), ruleFor: (file) => this.#openRule(file) };

  constructor(
    scope: Pick<SandboxScope, 'boundary' | 'profile' | 'hostEnv'>,
    private readonly protection: Protection,
    private readonly committed: Committed,
    wasWritten: (file: File) => boolean,
  ) {
    const { places, secrets } = protection;
    this.#known = new KnownValues(places);
    const { credentials } = scope.boundary.workspace_permissions;
    this.#lent = Object.fromEntries(credentials.map(({ variable }) => [variable, scope.hostEnv?.[variable]]));
    const isCommitted = (file: File): boolean => secrets.exceptsCommitted && committed.holds(file);
    this.#own = new OwnFiles(places);
    this.#source = new TrackedSource(places);
    this.#views = new EnvViews(scope, this.#known);
    this.#keys = new PrivateKeys(secrets, this.#known, committed, (file) => isInPrivateLayer(file) || wasWritten(file));
    this.#readings = new Readings(places.workspace);
    this.#copies = new Copies(places);
    this.#settings = new SettingsFiles(secrets, this.#known, this.#readings, this.#copies, isCommitted, this.#lent);
  }

  settle(): Partial<Settlement> {
    const removals = [...this.#archives].flatMap((path) => removeIfHoldsView(path, this.#readings.views));
    this.#archives.clear();
    const { masksOpened, notes = [] } = this.#readings.settle();
    return { masksOpened, notes: [...removals, ...notes] };
  }

  /** Whether git is kept from a file that exists. */
  isClosed(file: File): boolean {
    if (this.#isHidden(file)) return true;
    if (this.hasSecretName(file)) return !this.#isOpen(file);
    return this.#settings.holdsCredential(file) || this.#keys.holdsUnknown(file);
  }

  #names(survey: Survey): ReturnType<FilePolicy['names']> {
    const { aliases, movedSecrets, concealed } = survey;
    const { secrets } = this.protection;
    if (!noticed.has(survey)) {
      this.#source.notice(concealed.filter((path) => isSourceName(path) && !this.#own.has(path)));
      // The survey does not list these, and `cp` compares a file's status with what it then opens.
      markNames(this.protection.places, ['config', 'config.worktree', ...secrets.settings.fixedPaths()]);
    }
    noticed.add(survey);
    const hidden = this.protection.paths('hidden');
    const sets = [secrets.paths, secrets.settings, hidden];
    const targets = aliases.flatMap(([name, real]) => (sets.some((set) => set.covers(name, () => true)) ? real : []));
    const { hostHome, workspace } = this.protection.places;
    // A tree that lies in a hidden directory, as a workspace in /root does, is not hidden.
    const isAbove = (pattern: string): boolean => [workspace, `${hostHome}/`].some((tree) => tree.startsWith(pattern));
    const paths = [...targets, ...movedSecrets.origins.keys()].map((path) => `${path}/`);
    const settings = [...secrets.settings.tails, ...secrets.gitSettings.tails].map((tail) => tail.slice(0, -1));
    return {
      read: [...secrets.paths.tails, ...settings, ...hidden.tails.filter((tail) => !isAbove(tail)), ...paths],
      change: [...MASK_OBJECTS, ...IGNORE_FILES, ...secretRules.archives],
    };
  }

  #closedRule(file: File): FileRule | undefined {
    const { path, stats } = file;
    // For a git that goes without the preloaded library.
    if (MASK_OBJECTS.includes(basename(path))) {
      return { refusal: { errno: EACCES, note: 'The mask of a secret may not be put into git (bash-read-secret).' } };
    }
    if (this.#isHidden(file) && (stats || this.#isHidden({ ...file, names: file.names.map(parentOf) }))) {
      const note = `${path} is hidden by the security boundary, and cannot be read, changed or removed from the sandbox.`;
      const reading = stats && this.#reading(file, { errno: EACCES, note });
      return { ...reading, refusal: { errno: EROFS, note }, pinned: { errno: EBUSY, note } };
    }
    if (!stats || stats.isDirectory() || stats.isSocket()) return undefined;
    if (secretRules.templates.some((ending) => path.endsWith(ending))) this.#learnFromTemplate(file);
    const hasSecretName = this.hasSecretName(file);
    if (hasSecretName ? this.#isOpen(file) : !this.#keys.holdsUnknown(file)) return undefined;

    const value = this.protection.secrets.paths.covering(path, () => false)[0] ?? path;
    const isKey = KEY_NAME.test(basename(path)) || (!hasEnvName(file) && keysIn(file).length > 0);
    const remedy = isKey
      ? ''
      : ` It may be only a fixture. The operator can run: agint-guard allow secret ${shellWord(value)}`;
    const refusal = (errno: number, verbs: string): Refusal => ({
      errno,
      note: `${path} is a secret of the host's, and cannot be ${verbs} from the sandbox (bash-read-secret).${remedy}`,
      lacked: isKey ? undefined : { kind: 'secret', value },
    });
    return {
      ...this.#reading(file, refusal(EACCES, 'read'), this.#views.of(file)),
      ...(stats.isFile() && hasEnvName(file) && this.#appending(file)),
      refusal: refusal(EROFS, 'changed or removed'),
      pinned: refusal(EBUSY, 'changed or removed'),
      isSecret: true,
      ignoresAttributes: hasEnvName(file) && this.#copies.originalOf(path) !== undefined,
      isRemovable: () =>
        isSameEntry(this.#copies.originalOf(path), file.read() ?? ABSENT) ||
        (!hasSecretName && this.protection.secrets.exceptsCommitted && this.committed.isIndexed(file)),
    };
  }

  #rememberingIndex(file: File, rule: FileRule): FileRule {
    if (basename(file.path) !== 'index') return rule;
    const beforeRemoval = (): boolean => {
      this.committed.rememberIndex(file);
      return rule.beforeRemoval?.() ?? false;
    };
    return { ...rule, beforeRemoval };
  }

  /** Git gets the mask, by which it leaves the file out. A search finds nothing in what has no view. */
  #reading(file: File, refusal: Refusal, env?: View): FileRule {
    const isSearch = (): boolean => secretRules.searchers.includes(file.program?.() ?? '');
    const mask = { ...EMPTY_FILE, content: Buffer.from(MASK_TEXT) };
    return {
      view: () => (file.isByGit() ? mask : (env?.entry ?? (isSearch() ? EMPTY_FILE : mask))),
      beforeRead: () => {
        if (isSearch() || file.isByGit()) return undefined;
        const objection = env ? archiveRefusal(file) : refusal;
        this.#readings.note(file.path, objection ? undefined : env);
        return objection;
      },
    };
  }

  /** The operator is offered the real file with what was added to its view. */
  #appending(file: File): FileRule {
    return {
      isAppendable: true,
      accept: ({ entry, start }) => {
        const [text, before] = [textOf(entry), textOf(start)];
        if (!text.startsWith(before)) throw new Error('a secret can only be appended to');
        this.#appended.set(file.path, Buffer.from(text.slice(before.length)));
        return text === before ? 'settled' : 'held';
      },
      forHost: () => {
        const real = file.read();
        if (real?.kind !== 'file') throw new Error(`${file.path} cannot be read`);
        const lineEnd = Buffer.from(/[^\n]$/.test(textOf(real)) ? '\n' : '');
        const content = Buffer.concat([real.content, lineEnd, this.#appended.get(file.path) ?? Buffer.alloc(0)]);
        return { kind: 'file', content, mode: real.mode };
      },
    };
  }

  /** Making a view remembers what the host's template has, so that is done before a command can change the template. */
  #learnFromTemplate(template: File): void {
    const folder = parentOf(template.path);
    for (const { name } of isEnvFile(basename(template.path)) ? list(folder) : []) {
      const file = isEnvFile(name) ? fileNamed(`${folder}/${name}`, template.survey) : undefined;
      if (file && this.hasSecretName(file) && !this.#isOpen(file)) this.#views.of(file);
    }
  }

  /** A whole view becomes the real file. Anything else with a stand-in would pass for it, so that waits for the operator. */
  #acceptCopy(file: File, { entry, put }: Finished): Fate | undefined {
    const { path, survey } = file;
    const text = textOf(entry);
    if (entry.kind !== 'file' || !(text.startsWith(MASK_TEXT) || holdsStandIn(text, Object.keys(this.#lent))))
      return undefined;
    const staysSecret = isEnvFile(basename(path)) && this.hasSecretName({ ...file, names: [path], read: () => entry });
    const mayLand = staysSecret && !isSearched(this.protection.places, path);
    const original = mayLand ? this.#originalOf(entry.content, survey) : undefined;
    if (!original || !put(original.real)) return holdInstead(path);
    this.#copies.note(path, original.path);
    surveyAgainAround(path);
    return 'settled';
  }

  /** An earlier command may have saved the view. */
  #originalOf(content: Buffer, survey: Survey): { path: string; real: FileEntry } | undefined {
    const read = this.#readings.originalOf('env', content);
    for (const path of read ? [] : survey.concealed) {
      const view = this.#views.of(fileNamed(path, survey));
      if (view?.entry.content.equals(content)) return { path, real: view.real };
    }
    return read;
  }

  /** A command writes a draft and reads a copy, so that neither holds a file into which the host then saves a secret. */
  #openRule(file: File): FileRule | undefined {
    const { path, kind, survey } = file;
    if (file.pid && isArchive(path) && survey.isWritable(path)) this.#archives.add(path);
    if (basename(path) === 'pyvenv.cfg' && file.stats)
      return { beforeRemoval: () => !this.#virtualenvs.add(parentOf(path)) };
    if (kind === 'directory' || !survey.isWritable(path) || !this.hasSecretName(file)) return undefined;
    const note = (entry: Entry | undefined, at = path): boolean => {
      this.#own.add([{ path, entry, stats: tryLstat(at), byGit: file.isByGit() }]);
      return true;
    };
    this.#known.add(keysIn(file));
    if (kind === 'other') return { afterCreation: () => note(undefined) };
    return {
      // Git must find the file's own inode and times, or it would take it for changed.
      view: (isRead) => (kind === 'file' && file.stats && (isRead || !file.isByGit()) ? file.read() : undefined),
      placeholder: EMPTY_FILE,
      afterCreation: () => note(EMPTY_FILE),
      beforeRemoval: () => (kind === 'symlink' && surveyAgainAround(path)) || false,
      admits: (entry) => note(entry, file.onDisk(path)),
      accept: (draft) => {
        const { entry, put } = draft;
        const fate = this.#acceptCopy(file, draft);
        if (fate) return fate;
        if (!put(entry) && !put(entry, ABSENT)) throw new Error('the host changed the file meanwhile');
        note(entry);
        return 'settled';
      },
    };
  }

  /** A folder named `.env` is no secret once it is a virtualenv. */
  #beforeCreation(file: File): Refusal | undefined {
    const folder = parentOf(file.path);
    if (basename(file.path) !== 'pyvenv.cfg' || !this.protection.secrets.paths.matches(folder, () => true))
      return undefined;
    const secret = filesBeneath(folder).find((path) => !this.#own.has(path));
    return secret
      ? {
          errno: EPERM,
          note: `${folder} cannot become a virtualenv, since it holds the secret ${secret} (bash-read-secret).`,
        }
      : undefined;
  }

  #isHidden({ names, kind, survey }: File): boolean {
    return names.some((name) => {
      const tree = treeOf(survey.trees.shown, name)?.path ?? '/';
      return this.protection
        .paths('hidden')
        .covering(name, () => kind === 'directory')
        .some((hidden) => isWithin(hidden, tree));
    });
  }

  hasSecretName(file: File): boolean {
    const { path, names, survey } = file;
    const { secrets } = this.protection;
    const covers = (name: string): boolean =>
      secrets.coversName(name, {
        kind: (asked) => this.#kindOf(asked, name, file),
        holdsOnlyCertificates(asked) {
          const entry = asked === name ? file.read() : undefined;
          return entry?.kind === 'file' && isOnlyCertificates(entry.content.toString());
        },
        secretOrigin: (asked) => survey.movedSecrets.originOf(asked) ?? null,
      });
    // `.env` may be a link to `.env.example`.
    const leadsToException = (real: string): boolean => secrets.paths.matches(real, () => false) && !covers(real);
    if (covers(path)) return !(file.stats?.isSymbolicLink() && leadsToException(trace(file.onDisk(path)).real));
    return !leadsToException(path) && names.slice(1).some((name) => covers(name) && !this.#isIdleLink(name, survey));
  }

  #kindOf(asked: string, name: string, file: File): FileKind | null {
    if (asked === name)
      return file.kind === 'symlink'
        ? trace(file.onDisk(name)).stats?.isDirectory()
          ? 'directory'
          : 'file'
        : file.kind;
    if (isWithin(name, asked)) return 'directory';
    return this.#virtualenvs.has(parentOf(asked)) || tryLstat(file.onDisk(asked))?.isFile() ? 'file' : null;
  }

  /** A link that a command made hides nothing, and nor does one to a whole tree. */
  #isIdleLink(name: string, { trees }: Survey): boolean {
    const holdsTree = (link: string): boolean => trees.shown.some(({ path }) => isWithin(path, trace(link).real));
    const matched = this.protection.secrets.paths.covering(name, () => true);
    return (
      matched.length > 0 &&
      matched.every((link) => tryLstat(link)?.isSymbolicLink() && (this.#own.has(link) || holdsTree(link)))
    );
  }

  #isOpen(file: File): boolean {
    const { path, stats } = file;
    const { exceptsOwn, exceptsCommitted } = this.protection.secrets;
    if (isInPrivateLayer(file) || (exceptsOwn && this.#own.has(path, stats, file.read))) return true;
    if (exceptsCommitted && this.committed.holds(file)) {
      this.#source.release(path);
      return true;
    }
    const isNamed = file.names.some((name) => this.protection.secrets.paths.matches(name, () => false));
    return (
      exceptsOwn &&
      !isNamed &&
      isSourceName(path) &&
      file.read()?.kind === 'file' &&
      this.#source.has(path, () => textOf(file.read()))
    );
  }
}

/** What the host lacks in a tree of the home that is not written to lies in the private layer over it. */
function isInPrivateLayer({ path, survey, onDisk }: File): boolean {
  const isInHome = isWithin(path, survey.protection.places.hostHome);
  return isInHome && !survey.isWritable(path) && !tryLstat(onDisk(path)) && tryLstat(parentOf(path)) !== undefined;
}
