import { posix } from 'node:path';
import picomatch from 'picomatch';
import semver from 'semver';
import { listed } from '../../base/wording.js';
import type { Change } from '../change.js';
import type { Objection } from '../finding.js';
import { changedManifests, type Fields, fieldsOf, filesAbove, isManifest, versionOf } from '../manifests.js';
import { type Dependency, npmAudit, SEVERITIES } from '../npm-audit.js';
import type { Proposal } from '../proposal.js';
import type { Tree } from '../tree.js';

const SECTIONS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies', 'overrides'];
const PACKAGE_NAME = /^(?:@\w[\w.-]*\/)?\w[\w.-]*$/;
const LOCAL = /^(?:workspace:|link:|portal:|file:|\.{1,2}(?:\/|$)|\$)/;
const ARCHIVE = /\.(?:tgz|tar|tar\.gz)$/i;
const TAG = /^[a-z][\w.-]*$/i;

const labelOf = ({ name, spec }: Dependency): string => `${name}@${spec}`;

function without(known: Dependency[], dependencies: Dependency[]): Dependency[] {
  const seen = new Set(known.map(labelOf));
  return dependencies.filter((dependency) => !seen.has(labelOf(dependency)) && seen.add(labelOf(dependency)));
}

export async function dependencyAudit(proposal: Proposal): Promise<Objection[]> {
  const { change } = proposal;
  const objections: Objection[] = [];
  for (const { path, before, after } of changedManifests(change)) {
    if (!after) {
      objections.push(unavailable(`${path} is not a JSON object, so its dependencies cannot be audited.`, 'Mend it.'));
      continue;
    }
    const added = without(dependenciesOf(before), dependenciesOf(after)).filter(
      (dependency) => !isLocal(dependency, change.after, path),
    );
    const foreign = added.filter((dependency) => !isFromRegistry(dependency));
    if (foreign.length > 0) {
      const reason = `npm audit cannot vouch for ${listed(foreign.map(labelOf))} in ${path}: it knows only a registry's packages.`;
      objections.push(unavailable(reason, 'Depend on a version that is published to the registry.'));
    }
    const auditable = added.filter(isFromRegistry);
    if (auditable.length > 0) objections.push(...(await audit(proposal, path, auditable)));
  }
  return objections;
}

function unavailable(reason: string, advice: string): Objection {
  return { code: 'AUDIT_UNAVAILABLE', reason, advice };
}

async function audit(
  { host, places, change, constraints }: Proposal,
  path: string,
  added: Dependency[],
): Promise<Objection[]> {
  const subject = `${listed(added.map(labelOf))} in ${path}`;
  const result = await npmAudit(host, places.workspace, [...added, ...newlyLocked(change, path)]);
  if ('error' in result) {
    const advice = "Run the gate where the operator's npm reaches a registry that has the packages and answers audits.";
    return [unavailable(`The audit of ${subject} could not be had: ${result.error}`, advice)];
  }
  const threshold = SEVERITIES.indexOf(constraints.dependency_audit.fail_at);
  const failing = result.advisories.filter(({ severity }) => !SEVERITIES.slice(0, threshold).includes(severity));
  if (failing.length === 0) return [];
  const described = failing.map(({ name, range, severity, title }) => `${name} ${range} (${severity}: ${title})`);
  return [
    {
      code: 'DEPENDENCY_VULNERABLE',
      reason: `npm audit fails for ${subject}: ${listed(described)}.`,
      advice: 'Choose a version without the advisory, or do without the package.',
    },
  ];
}

/** An alias such as `"a": "npm:b@1"` is a dependency on b. */
function dependenciesOf(manifest: Fields): Dependency[] {
  const within = (section: unknown, parent: string): Dependency[] =>
    Object.entries(fieldsOf(section) ?? {}).flatMap(([key, spec]) => {
      const name = key === '.' ? parent : key.replace(/(?<=.)@.*/, ''); // the keys of overrides
      if (typeof spec !== 'string') return within(spec, name);
      const [, target, range = '*'] = /^npm:(@?[^@]+)(?:@(.*))?$/.exec(spec) ?? [];
      return target ? { name: target, spec: range } : { name, spec };
    });
  return SECTIONS.flatMap((section) => within(manifest[section], ''));
}

function isFromRegistry({ name, spec }: Dependency): boolean {
  return PACKAGE_NAME.test(name) && !ARCHIVE.test(spec) && (semver.validRange(spec) !== null || TAG.test(spec));
}

/** A directory, a reference to another entry, or a member of the npm workspaces that the manifest belongs to. */
function isLocal({ name, spec }: Dependency, tree: Tree, manifest: string): boolean {
  if (LOCAL.test(spec)) return !ARCHIVE.test(spec);
  return filesAbove(tree, manifest, 'package.json').some((root) => {
    const { workspaces } = fieldsOf(tree.json(root)) ?? {};
    const patterns = [fieldsOf(workspaces)?.packages ?? workspaces ?? []].flat();
    const isMember = picomatch(
      patterns.map((pattern) => posix.join(posix.dirname(root), `${pattern}`, 'package.json')),
    );
    return tree.entries().some(({ path }) => {
      const member = isManifest(path) && isMember(path) ? fieldsOf(tree.json(path)) : undefined;
      return member?.name === name && (spec === '*' || semver.satisfies(`${versionOf(member)}`, spec));
    });
  });
}

/** A lockfile can pin a bad version of a range whose newest is good. */
function newlyLocked({ before, after }: Change, manifest: string): Dependency[] {
  const lockfile = ['npm-shrinkwrap.json', 'package-lock.json'].flatMap((name) => filesAbove(after, manifest, name))[0];
  const lockedIn = (tree: Tree): Dependency[] =>
    Object.entries(fieldsOf(fieldsOf(tree.json(`${lockfile}`))?.packages) ?? {}).flatMap(([location, value]) => {
      const { name = location.split('node_modules/').at(-1), version, inBundle } = fieldsOf(value) ?? {};
      return location.includes('node_modules/') && version && !inBundle ? { name: `${name}`, spec: `${version}` } : [];
    });
  return lockfile ? without(lockedIn(before), lockedIn(after)).filter(isFromRegistry) : [];
}
