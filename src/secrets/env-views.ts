// What a program reads in place of a `.env`: every name, the plainly public values, and stand-ins.
import { basename } from 'node:path';
import { readText, tryLstat } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { parentOf } from '../base/paths.js';
import { wildcard } from '../base/wildcard.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import type { SandboxScope } from '../paths/trees.js';
import type { File } from '../sandbox/monitor/policy.js';
import { isPlainlyPublic } from '../tokens/classify.js';
import { secretRules } from '../tokens/data.js';
import { type EnvEntry, entriesOf, isEnvFile, standInEnvFile } from '../tokens/env-file.js';
import type { KnownValues } from './known.js';
import { MASK_TEXT } from './mask.js';
import type { View } from './readings.js';

const LARGEST_ENV_FILE = 2 ** 20;

export const hasEnvName = ({ names }: Pick<File, 'names'>): boolean => names.some((name) => isEnvFile(basename(name)));

const asLine = ({ name, value }: EnvEntry): string => `${name}=${value}`;

export class EnvViews {
  constructor(
    private readonly scope: Pick<SandboxScope, 'boundary' | 'profile'>,
    private readonly known: KnownValues,
  ) {}

  /** Undefined if the file is in no known format, or views are off. */
  of(file: File): View | undefined {
    const { env_stand_ins, env_public, credentials } = this.scope.boundary.workspace_permissions;
    const { stats } = file;
    if (!env_stand_ins || this.scope.profile === 'eval' || !stats || stats.size > LARGEST_ENV_FILE) return undefined;
    const real = hasEnvName(file) ? file.read() : undefined;
    if (real?.kind !== 'file' || real.content.includes(0)) return undefined;
    const entries = entriesOf(real.content.toString());
    if (entries.length === 0 && /^[ \t]*[^#\s]/m.test(real.content.toString())) return undefined;

    const inTemplates = new Set(hostsTemplates(file).flatMap((path) => entriesOf(readText(path) ?? '').map(asLine)));
    // Remembered, since a command may go on to change the template.
    this.known.add(
      entries.map(asLine).filter((line) => inTemplates.has(line)),
      file,
    );
    const [isNamed, isKnown] = [wildcard(env_public), this.known.test(file)];
    const isPublic = (entry: EnvEntry): boolean =>
      !credentials.some(({ variable }) => variable === entry.name) &&
      (isNamed(entry.name) || isPlainlyPublic(entry.name, entry.value) || isKnown(asLine(entry)));
    const { text, hidden } = standInEnvFile(entries, isPublic);
    // Two files may differ only in what is hidden, and a copy must be traced to the right one.
    const id = sha256(`${stats.ino} ${stats.mtimeMs}`).slice(0, 12);
    const header = `${MASK_TEXT}# This is view ${id}: it has the public values, and stand-ins for the others.\n`;
    return { kind: 'env', entry: { kind: 'file', content: Buffer.from(header + text), mode: real.mode }, real, hidden };
  }
}

/**
 * A command that could fill a template with guesses would see which is right. So one counts only if it is as it was
 * when the host last saved the `.env`, or before any command ran there.
 */
function hostsTemplates({ path, stats, survey }: File): string[] {
  let firstCommand = Number.POSITIVE_INFINITY;
  for (let workspace = parentOf(path); workspace !== '/'; workspace = parentOf(workspace)) {
    const state = tryLstat(workspaceStateDir({ ...survey.protection.places, workspace }));
    firstCommand = Math.min(firstCommand, state?.birthtimeMs ?? firstCommand);
  }
  const saved = Math.min(stats?.mtimeMs ?? 0, stats?.ctimeMs ?? 0);
  const until = Math.max(saved, Number.isFinite(firstCommand) ? firstCommand : 0);
  const all = secretRules.templates.flatMap((ending) => [path + ending, `${parentOf(path)}/.env${ending}`]);
  return all.filter((template) => tryLstat(template)?.isFile() && (tryLstat(template)?.ctimeMs ?? 0) <= until);
}
