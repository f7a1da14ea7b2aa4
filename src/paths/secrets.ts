import type { Facts } from '../boundary/facts.js';
import { PathSet } from '../boundary/path-set.js';
import type { Places } from '../boundary/places.js';
import type { Constraints } from '../boundary/schema.js';

type PathFacts = Pick<Facts, 'kind' | 'holdsOnlyCertificates'>;
export type SecretFacts = PathFacts & Pick<Facts, 'isOwn' | 'secretOrigin'>;

/** The secret patterns together with their exceptions. */
export class Secrets {
  readonly paths: PathSet;
  readonly exceptsOwn: boolean;
  readonly exceptsCommitted: boolean;
  readonly #except: PathSet;
  readonly #dependencies: PathSet;
  readonly #certificates: PathSet;
  readonly #virtualenvs: PathSet;
  readonly #directories: PathSet;

  constructor(secrets: Constraints['secrets'], places: Places) {
    this.paths = new PathSet(secrets.paths, places);
    this.exceptsOwn = secrets.except_own;
    this.exceptsCommitted = secrets.except_committed;
    this.#except = new PathSet(secrets.except, places);
    this.#dependencies = new PathSet(secrets.except_dependencies, places);
    this.#certificates = new PathSet(secrets.except_certificates, places);
    this.#virtualenvs = new PathSet(secrets.except_virtualenvs, places);
    this.#directories = new PathSet(secrets.except_directories, places);
  }

  /** Whether the path is a secret or lies in one. What git holds is left unmasked, but may still not be named. */
  covers(path: string, facts: SecretFacts): boolean {
    return this.coversName(path, facts) && !(this.exceptsOwn && facts.isOwn(path));
  }

  /** The same, whoever wrote the content. */
  coversName(path: string, facts: Omit<SecretFacts, 'isOwn'>): boolean {
    if (this.#coversPath(path, facts)) return true;
    const origin = facts.secretOrigin(path);
    if (origin === null) return false;
    // It is judged by where it first was, with nothing that a command has put beside it since.
    const isWhole = facts.kind(path) === 'directory';
    return this.#coversPath(origin, {
      kind: (asked) => (asked === origin || isWhole ? facts.kind(path + asked.slice(origin.length)) : 'directory'),
      holdsOnlyCertificates: () => facts.holdsOnlyCertificates(path),
    });
  }

  #coversPath(path: string, facts: PathFacts): boolean {
    const matched = this.paths.covering(path, () => facts.kind(path) === 'directory');
    return matched.some((secret) => !this.#isExcepted(secret, facts));
  }

  #isExcepted(path: string, facts: PathFacts): boolean {
    const isDirectory = (): boolean => facts.kind(path) === 'directory';
    return (
      this.#except.covers(path, isDirectory) ||
      this.#dependencies.covers(path, isDirectory) ||
      this.#directories.matches(path, isDirectory) ||
      (this.#certificates.matches(path, isDirectory) && facts.holdsOnlyCertificates(path)) ||
      (this.#virtualenvs.matches(path, isDirectory) && facts.kind(`${path}/pyvenv.cfg`) === 'file')
    );
  }
}

/** Whether PEM text holds certificates and no other kind of block. */
export function isOnlyCertificates(text: string): boolean {
  const labels = Array.from(text.matchAll(/-----BEGIN ([^\n-]*)/g), ([, label]) => label);
  return labels.length > 0 && labels.every((label) => label === 'CERTIFICATE' || label === 'TRUSTED CERTIFICATE');
}
