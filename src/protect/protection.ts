// What the boundary protects, as the verdict and the sandbox both read it.
import { existsSync } from 'node:fs';
import { isWithin } from '../base/paths.js';
import type { Facts } from '../boundary/facts.js';
import { PathSet } from '../boundary/path-set.js';
import { expandPath, type Places, type Profile, realPath, splitAnchor } from '../boundary/places.js';
import type { Boundary, Constraints } from '../boundary/schema.js';

type SecretFacts = Pick<Facts, 'kind' | 'holdsOnlyCertificates'>;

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

/** What the host runs beside `host_executed`. The rest of this package stays writable, to be developed in its own sandbox. */
export function hostExecutedFiles({ packageRoot, protectedFiles }: Places): string[] {
  const ownParts = ['bin', 'dist', 'install', 'node_modules', 'package.json'];
  // The one dependency that is not bundled. A local install puts it beside this package.
  const pty = packageRoot.endsWith('/node_modules/agint-bash') ? [packageRoot.replace(/agint-bash$/, 'node-pty')] : [];
  return [...ownParts.map((name) => `${packageRoot}/${name}`), ...pty, ...protectedFiles];
}

/** The real paths of those anchored, protected paths that are reached through a symlink. */
export function findLinks({ hard_constraints }: Boundary, places: Places): Places['links'] {
  const { ssh_keys, secrets, decision_records, host_executed } = hard_constraints;
  const links = [ssh_keys, secrets, decision_records, host_executed]
    .flatMap(({ paths }) => paths.filter((path) => splitAnchor(path, places).anchor !== undefined))
    .map((path) => expandPath(path, places))
    .filter((path) => existsSync(path))
    .map((path): [string, string] => [path, realPath(path)]);
  return Object.fromEntries(links.filter(([path, real]) => path !== real));
}

export interface VisibleTree {
  path: string;
  writable: boolean;
}

/** The host's trees that a profile shows, beside the system's. Some may not exist. */
export function visibleTrees(boundary: Boundary, places: Places, profile: Profile): VisibleTree[] {
  const { readable_paths, toolchain_paths, writable_paths } = boundary.workspace_permissions;
  const trees = (paths: string[], writable: boolean): VisibleTree[] =>
    paths.map((path) => ({ path: expandPath(path, places), writable }));
  return [
    ...trees(toolchain_paths, false).filter(({ path }) => !isWithin(path, '/root')),
    ...trees(readable_paths, false),
    { path: places.workspace, writable: profile === 'workspace' },
    ...(profile === 'workspace'
      ? trees(writable_paths, true)
      : trees(boundary.sandbox_permissions.writable_paths, true)),
  ];
}
