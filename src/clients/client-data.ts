// A client's working files, the folders that the person added to it, and whether its own sandbox is on.
import { basename, dirname, join, resolve } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import { Failure } from '../base/failure.js';
import { sha256 } from '../base/hash.js';
import { look, readRegular, readText } from '../base/look.js';
import { isWithin } from '../base/paths.js';
import { type ClientPaths, type Environment, hostHomeOf, isTooWide, realPath } from '../boundary/places.js';
import { outsideGitDir } from '../paths/git/repository.js';
import { type Client, clientDirectory, fillPath, type Setting, TRAITS } from './client.js';
import type { Route } from './route.js';

const STEERING_VARIABLES = [
  'AGINT_BOUNDARY',
  'AGINT_HOME',
  'AGINT_PROFILE',
  'AGINT_BWRAP',
  'AGINT_CGROUP',
  'XDG_CONFIG_HOME',
];

/** What the client has said of one conversation. */
export interface ConversationFacts {
  start: string;
  workspace: string;
  conversation: string | undefined;
  transcript: string | undefined;
  /** The client's own arguments. */
  argv: string[];
}

export function clientPaths(client: Client, env: Environment, facts: ConversationFacts): ClientPaths {
  const values = placeholders(client, env, facts);
  const expand = (paths: string[] = []): string[] =>
    paths.flatMap((path) => fillPath(path, values) ?? []).map((path) => resolve(path));
  const { read, edit, write } = TRAITS[client];
  const added = addedFolders(client, env, facts);
  return { read: expand(read), edit: [...new Set([...expand(edit), ...added])], write: expand(write) };
}

function placeholders(client: Client, env: Environment, facts: ConversationFacts): Record<string, string | undefined> {
  const [config, home] = [clientDirectory(client, env), hostHomeOf(env)];
  const slugOf = (path: string): string => path.replace(/[^A-Za-z0-9]/g, '-');
  const transcript =
    facts.transcript && isWithin(resolve(facts.transcript), config) ? resolve(facts.transcript) : undefined;
  const folder = transcript && dirname(transcript).replace(/\/chats$/, '');
  const project =
    folder && dirname(dirname(folder)) === config ? folder : join(config, 'projects', slugOf(facts.start));
  const gitDir = outsideGitDir(facts.workspace);
  return {
    ...{ config, home, transcript, project },
    slug: basename(project),
    repository: slugOf(gitDir ? dirname(gitDir) : facts.workspace),
    conversation: /^[\w-]+$/.exec(facts.conversation ?? '')?.[0],
    hash: sha256(facts.start),
    uid: String(process.getuid?.()),
    tmp: realPath(env.CLAUDE_CODE_TMPDIR || env.TMPDIR || '/tmp'),
    data: env.XDG_DATA_HOME || join(home, '.local/share'),
  };
}

function addedFolders(client: Client, env: Environment, { start, workspace, argv }: ConversationFacts): string[] {
  const { flags = [], takesMany = false, settings = [] } = TRAITS[client].added ?? {};
  const home = hostHomeOf(env);
  const named = [
    ...flags.flatMap((flag) => valuesOfFlag(argv, flag, takesMany)).flatMap((value) => [value, ...value.split(',')]),
    ...settings.flatMap((setting) => foldersIn(readSetting(client, env, start, setting).value)),
  ];
  const folders = named.flatMap((name) =>
    typeof name === 'string' && name !== '' ? resolve(start, name.replace(/^~(?=\/|$)/, home)) : [],
  );
  // A name in the workspace could be made a link to anywhere. The home's dot-folders hold settings and credentials.
  return folders
    .filter((folder) => !isWithin(folder, workspace) && !isWithin(folder, start))
    .map(realPath)
    .filter((folder) => look(folder)?.isDirectory() && !isTooWide(folder, home) && !folder.startsWith(`${home}/.`))
    .filter((folder) => !isWithin(folder, workspace));
}

/** A list of folders, or opencode's table of patterns and what to do about each. */
function foldersIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  const allowed = Object.entries(Object(value)).filter(([, action]) => action === 'allow');
  return allowed.map(([pattern]) => pattern.replace(/\/\*+$/, '').replace(/^\$HOME/, '~'));
}

/** The values of `--flag=A` and of `--flag A`, or of `--flag A B` if it takes many. */
export function valuesOfFlag(argv: string[], flag: string, takesMany: boolean): string[] {
  return argv.flatMap((word, index) => {
    if (word !== flag) return word.startsWith(`${flag}=`) ? [word.slice(flag.length + 1)] : [];
    const rest = argv.slice(index + 1);
    const end = rest.findIndex((next, place) => next.startsWith('-') || (place > 0 && !takesMany));
    return end === -1 ? rest : rest.slice(0, end);
  });
}

function readSetting(
  client: Client,
  env: Environment,
  start: string,
  [name, key]: Setting,
): { file: string; value: unknown } {
  const file = resolve(
    start,
    name.replace('{config}', () => clientDirectory(client, env)),
  );
  const text = new TextDecoder().decode(readRegular(file));
  const root = text && (file.endsWith('.toml') ? parseSettingsToml(text) : parseJson(text));
  return { file, value: key.split('.').reduce((value, step) => value?.[step], root) };
}

/** A file that the client could not read either adds nothing. */
function parseSettingsToml(text: string): unknown {
  try {
    return parseToml(text);
  } catch (error) {
    if (error instanceof TomlError) return undefined;
    throw error;
  }
}

/** Refuses a variable of ours that `setup` did not pin, if the client may have taken it from a .env that a command wrote. */
export function requireNoPlantedVariable({ client, env: pinned }: Route, env: Environment, start: string): void {
  const names = TRAITS[client].project_env ? STEERING_VARIABLES.filter((name) => env[name] && !pinned[name]) : [];
  for (let folder = start; names.length > 0 && folder !== '/' && folder !== hostHomeOf(env); folder = dirname(folder)) {
    const text = readText(`${folder}/.env`) ?? '';
    const name = names.find((each) => text.includes(each));
    if (!name) continue;
    throw new Failure(
      `${client} may have taken ${name} from ${folder}/.env, which commands can write`,
      `the person takes it out of that file, and starts ${client} again`,
    );
  }
}

/** Says what turns on the client's own sandbox, if anything does. Of a setting, the first file that has it counts. */
export function ownSandboxSetting(client: Client, env: Environment, start: string): string | undefined {
  const { variables = [], settings = [] } = TRAITS[client].sandbox ?? {};
  const isOn = (value: unknown): boolean =>
    Boolean(Object(value).enabled ?? value) && !['0', 'false'].includes(value as string);
  const found = settings.map((setting) => ({ key: setting[1], ...readSetting(client, env, start, setting) }));
  const inForce = found.filter((one) => one === found.find(({ key, value }) => key === one.key && value !== undefined));
  const setting = inForce.find(({ value }) => isOn(value));
  return variables.find((name) => isOn(env[name])) ?? (setting && `${setting.key} in ${setting.file}`);
}
