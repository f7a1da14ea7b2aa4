// What a command may do with a secret, and with what a rule hides. A file with a secret's name is open only if its
// content is a command's own, or is what git holds.
import { constants } from 'node:os';
import { basename } from 'node:path';
import type { Entry } from '../base/entry.js';
import { filesBeneath, look, trace } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { shellWord } from '../base/quote.js';
import { listed } from '../base/wording.js';
import type { FileKind } from '../boundary/facts.js';
import type { Boundary } from '../boundary/schema.js';
import { OwnFiles } from '../paths/own-files.js';
import type { Protection } from '../paths/protection.js';
import { isOnlyCertificates } from '../paths/secrets.js';
import type { Survey } from '../paths/survey.js';
import { treeOf } from '../paths/trees.js';
import type { File, FilePolicy, Refusal, Rule } from '../sandbox/monitor/policy.js';
import { surveyAgainAround } from '../sandbox/monitor/rules.js';
import type { Part, Settlement } from '../sandbox/part.js';
import type { Committed } from './committed.js';
import { maskOf } from './mask.js';

const { EACCES, EBUSY, EPERM, EROFS } = constants.errno;
const MOST_LOGGED = 100;
/** Git's names for the mask's text, by SHA-1 and by SHA-256, less the folder that it keeps each in. */
const MASK_OBJECTS = [
  '3b13b260000bc5b7a382ebbdd66afee620c8bf',
  'e353ca6794d461438e4dfa6ff141d7d3583f58d9843ec3f7f6b956f01f6db3',
];

export class SecretFiles implements Part {
  readonly #own: OwnFiles;
  readonly #opened = new Set<string>();
  /** The virtualenvs that are being removed, which lose the file that they are known by before the rest. */
  readonly #virtualenvs = new Set<string>();

  /** Comes before every other policy. */
  readonly closed: FilePolicy = {
    names: (survey) => this.#names(survey),
    ruleFor: (file) => this.#closedRule(file),
    beforeCreation: (file) => this.#beforeCreation(file),
  };

  /** Comes after them, since a name may be frozen or run by the host as well. */
  readonly open: FilePolicy = { names: () => ({}), ruleFor: (file) => this.#openRule(file) };

  constructor(
    private readonly boundary: Boundary,
    private readonly protection: Protection,
    private readonly committed: Committed,
  ) {
    this.#own = new OwnFiles(protection.places);
  }

  settle(): Partial<Settlement> {
    const opened = [...this.#opened].sort();
    this.#opened.clear();
    if (opened.length === 0) return {};
    const { workspace } = this.protection.places;
    const names = opened.map((path) => (isWithin(path, workspace) ? path.slice(workspace.length + 1) : path));
    const note =
      `The command got a mask in place of ${listed(names)}, so no copy, archive or build has the real content. ` +
      'If that is no secret, the operator can run: agint-guard allow secret PATH';
    return { masksOpened: opened.slice(0, MOST_LOGGED), notes: [note] };
  }

  /** Whether a command finds a mask at a file that exists. */
  isClosed(file: File): boolean {
    return this.#isHidden(file) || (this.hasSecretName(file) && !this.#isOpen(file));
  }

  #names({ aliases, movedSecrets }: Survey): ReturnType<FilePolicy['names']> {
    const sets = [this.protection.secrets.paths, this.protection.paths('hidden')];
    const targets = aliases.flatMap(([name, real]) => (sets.some((set) => set.covers(name, () => true)) ? real : []));
    const { hostHome, workspace } = this.protection.places;
    // A tree that lies in a hidden directory, as a workspace in /root does, is not hidden.
    const isAbove = (pattern: string): boolean => [workspace, `${hostHome}/`].some((tree) => tree.startsWith(pattern));
    const paths = [...targets, ...movedSecrets.origins.keys()].map((path) => `${path}/`);
    return {
      read: [...(sets[0]?.tails ?? []), ...(sets[1]?.tails.filter((tail) => !isAbove(tail)) ?? []), ...paths],
      change: MASK_OBJECTS,
    };
  }

  #closedRule(file: File): Rule | undefined {
    const { path, stats } = file;
    // For a git that goes without the preloaded library, and for a mask that is piped in.
    if (MASK_OBJECTS.includes(basename(path))) {
      return { refusal: { errno: EACCES, note: 'The mask of a secret may not be put into git (bash-read-secret).' } };
    }
    const view = (isRead: boolean): Entry => {
      if (isRead && !file.isByGit()) this.#opened.add(path);
      return maskOf(file, this.boundary);
    };
    if (this.#isHidden(file) && (stats || this.#isHidden({ ...file, names: file.names.map(parentOf) }))) {
      const note = `${path} is hidden by the security boundary, and cannot be changed or removed from the sandbox.`;
      return { view: stats && view, refusal: { errno: EROFS, note }, pinned: { errno: EBUSY, note } };
    }
    if (!stats || stats.isDirectory() || stats.isSocket() || !this.hasSecretName(file) || this.#isOpen(file))
      return undefined;
    const value = this.protection.secrets.paths.covering(path, () => false)[0] ?? path;
    const note =
      `${path} is a secret of the host's, and cannot be changed or removed from the sandbox (bash-read-secret). ` +
      `It may be only a fixture. The operator can run: agint-guard allow secret ${shellWord(value)}`;
    const lacked = { kind: 'secret', value } as const;
    return { view, refusal: { errno: EROFS, note, lacked }, pinned: { errno: EBUSY, note, lacked }, isSecret: true };
  }

  /** A command writes a draft and reads a copy, so that neither holds a file into which the host then saves a secret. */
  #openRule(file: File): Rule | undefined {
    const { path, kind, survey } = file;
    if (basename(path) === 'pyvenv.cfg' && file.stats)
      return { beforeRemoval: () => !this.#virtualenvs.add(parentOf(path)) };
    if (kind === 'directory' || !survey.isWritable(path) || !this.hasSecretName(file)) return undefined;
    const note = (entry: Entry | undefined, at = path): boolean => {
      this.#own.add([{ path, entry, stats: look(at), byGit: file.isByGit() }]);
      return true;
    };
    if (kind === 'other') return { afterCreation: () => note(undefined) };
    const placeholder = { kind: 'file', content: Buffer.alloc(0), mode: 0o644 } as const;
    return {
      // Git must find the file's own inode and times, or it would take it for changed.
      view: (isRead) => (kind === 'file' && file.stats && (isRead || !file.isByGit()) ? file.read() : undefined),
      placeholder,
      afterCreation: () => note(placeholder),
      beforeRemoval: () => (kind === 'symlink' && surveyAgainAround(path)) || false,
      admits: (entry) => note(entry, file.onDisk(path)),
      accept({ entry, put }) {
        if (!put(entry)) throw new Error('the host changed the file meanwhile');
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
    return this.#virtualenvs.has(parentOf(asked)) || look(file.onDisk(asked))?.isFile() ? 'file' : null;
  }

  /** A link that a command made hides nothing, and nor does one to a whole tree. */
  #isIdleLink(name: string, { trees }: Survey): boolean {
    const holdsTree = (link: string): boolean => trees.shown.some(({ path }) => isWithin(path, trace(link).real));
    const matched = this.protection.secrets.paths.covering(name, () => true);
    return (
      matched.length > 0 &&
      matched.every((link) => look(link)?.isSymbolicLink() && (this.#own.has(link) || holdsTree(link)))
    );
  }

  #isOpen(file: File): boolean {
    const { path, stats, survey } = file;
    const { exceptsOwn, exceptsCommitted } = this.protection.secrets;
    // What the host lacks in a tree that is not written to lies in the private layer over it.
    if (
      !survey.isWritable(path) &&
      isWithin(path, survey.protection.places.hostHome) &&
      !look(file.onDisk(path)) &&
      look(parentOf(path))
    )
      return true;
    if (exceptsOwn && this.#own.has(path, stats, file.read)) return true;
    return exceptsCommitted && this.committed.holds(file);
  }
}
