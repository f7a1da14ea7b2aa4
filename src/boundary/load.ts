import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { writePrivateFile } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { packageVersion } from '../base/package.js';
import { configHomeOf, type Environment, type Places, realPath } from './places.js';
import type { Boundary } from './schema.js';
import { readSource, SHIPPED_BOUNDARY, type Source } from './source.js';

export interface LoadedBoundary {
  boundary: Boundary;
  /** The boundary as one complete document, and that text's SHA-256. */
  json: string;
  hash: string;
  /** The files that it came from: the operator's first, the workspace's last. */
  files: string[];
  /** The text of the workspace's file, which replay applies to a candidate boundary. */
  tightening?: string;
}

interface CacheEntry {
  json: string;
  /** The hash of each file that the operator's file extends. */
  extended: Record<string, string>;
}

export const WORKSPACE_BOUNDARY = 'security-boundary.yaml';

/** Where the operator's own boundary is looked for when AGINT_BOUNDARY is not set. */
export function configuredBoundaryPath(env: Environment): string {
  return join(configHomeOf(env), 'agint', 'security-boundary.yaml');
}

export function operatorBoundaryPath(env: Environment): string {
  if (env.AGINT_BOUNDARY) return resolve(env.AGINT_BOUNDARY);
  const configured = configuredBoundaryPath(env);
  // A dangling link is a mistake to report, not a reason to use the default.
  return existsSync(configured) || isPresent(configured) ? configured : SHIPPED_BOUNDARY;
}

/** The boundary in force: the operator's, tightened by the workspace's. */
export function loadBoundary(
  env: Environment,
  places: Pick<Places, 'workspace' | 'stateDir'>,
): Promise<LoadedBoundary> {
  return loadBoundaryFile(operatorBoundaryPath(env), places);
}

/** Loads an operator's file. With a `workspace`, that workspace's file tightens it; with a `stateDir`, it is cached. */
export async function loadBoundaryFile(
  path: string,
  { workspace, stateDir }: { workspace?: string; stateDir?: string } = {},
): Promise<LoadedBoundary> {
  const source = readSource(realPath(path));
  const workspaceFile = workspace === undefined ? undefined : join(workspace, WORKSPACE_BOUNDARY);
  const tightening =
    workspaceFile && workspaceFile !== source.path && isPresent(workspaceFile)
      ? readSource(workspaceFile, 'workspace')
      : undefined;

  const key = sha256(JSON.stringify([packageVersion(), source, tightening]));
  const cacheFile = stateDir && join(stateDir, 'cache', `boundary-${key}.json`);
  const { json, extended } = (cacheFile && readCache(cacheFile)) || (await compile(source, tightening, cacheFile));
  const files = [source.path, ...Object.keys(extended), ...(tightening ? [tightening.path] : [])];
  return { boundary: JSON.parse(json), json, hash: sha256(json), files, tightening: tightening?.text };
}

function isPresent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false; // something above it is not a directory, or not ours to search
  }
}

function readCache(file: string): CacheEntry | undefined {
  try {
    const entry: CacheEntry = JSON.parse(readFileSync(file, 'utf8'));
    return Object.entries(entry.extended).every(([path, hash]) => sha256(readSource(path).text) === hash)
      ? entry
      : undefined;
  } catch {
    return undefined; // compiling reports whatever is really wrong
  }
}

async function compile(
  source: Source,
  tightening: Source | undefined,
  cacheFile: string | undefined,
): Promise<CacheEntry> {
  const { compileBoundary } = await import('./compile.js');
  const { boundary, sources } = compileBoundary(source, tightening);
  const extended = Object.fromEntries(sources.slice(1).map(({ path, text }) => [path, sha256(text)]));
  const entry = { json: JSON.stringify(boundary), extended };
  try {
    if (cacheFile) writePrivateFile(cacheFile, JSON.stringify(entry));
  } catch {
    // `check` works without a state directory, and a run fails at the log, with a better message.
  }
  return entry;
}
