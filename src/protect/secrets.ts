import type { Facts } from '../boundary/facts.js';
import { PathSet } from '../boundary/path-set.js';
import type { Places } from '../boundary/places.js';
import type { Constraints } from '../boundary/schema.js';

export type SecretFacts = Pick<Facts, 'kind' | 'holdsOnlyCertificates'>;

/** The secret patterns together with their exceptions. */
export class Secrets {
  readonly paths: PathSet;
  readonly #except: PathSet;
  readonly #certificates: PathSet;
  readonly #virtualenvs: PathSet;
  readonly #directories: PathSet;

  constructor(secrets: Constraints['secrets'], places: Places) {
    this.paths = new PathSet(secrets.paths, places);
    this.#except = new PathSet(secrets.except, places);
    this.#certificates = new PathSet(secrets.except_certificates, places);
    this.#virtualenvs = new PathSet(secrets.except_virtualenvs, places);
    this.#directories = new PathSet(secrets.except_directories, places);
  }

  /** Whether the path is a secret or lies in one. */
  covers(path: string, facts: SecretFacts): boolean {
    const matched = this.paths.covering(path, () => facts.kind(path) === 'directory');
    return matched.some((secret) => !this.#isExcepted(secret, facts));
  }

  #isExcepted(path: string, facts: SecretFacts): boolean {
    const isDirectory = (): boolean => facts.kind(path) === 'directory';
    return (
      this.#except.covers(path, isDirectory) ||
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
