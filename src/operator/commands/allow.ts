import { existsSync } from 'node:fs';
import { Argument, type Command, Option } from 'commander';
import { EXIT_NO } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { isWithin } from '../../base/paths.js';
import { shellWord } from '../../base/quote.js';
import { printable } from '../../base/text.js';
import { ALLOWANCE_KEYS, type Allowance, type AllowanceKind, readAllowances } from '../../boundary/allowances.js';
import { loadBoundaryFile, operatorBoundaryPath, WORKSPACE_BOUNDARY } from '../../boundary/load.js';
import { PathSet } from '../../boundary/path-set.js';
import { findPlaces, realPath, requireUsableWorkspace, stateDirOf } from '../../boundary/places.js';
import { currentDirectory } from '../../engine/guard.js';
import { jsonLine } from '../../log/format.js';
import { changeAllowance } from '../allow/store.js';
import { absolutePath, boundaryValue, type Context, requireOpenable } from '../allow/values.js';
import { operatorName, printLines } from './log-common.js';

interface Options {
  everywhere?: boolean;
  remove?: boolean;
  list?: boolean;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command('allow')
    .description('widen the boundary by one thing, for this workspace; with no argument, list what was allowed')
    .addArgument(new Argument('[kind]', "`port` is one of the host's loopback").choices(Object.keys(ALLOWANCE_KEYS)))
    .argument('[value]', 'the host, port, path or name')
    .option('--everywhere', 'for every workspace')
    .option('--remove', 'take it back')
    .addOption(new Option('--list', 'list what was allowed, in every workspace').conflicts(['remove', 'everywhere']))
    .option('--json', 'list it as JSON Lines')
    .action(async (kind: AllowanceKind | undefined, given: string | undefined, options: Options) => {
      if (kind === undefined && !options.remove) return list(options);
      if (kind === undefined || given === undefined || options.list) {
        throw new Failure(
          'give a kind and a value, or neither for the list',
          'for example: agint-guard allow host example.com',
        );
      }
      const context = await contextHere();
      const everywhere = options.everywhere === true;
      const value = boundaryValue(kind, given, context, everywhere);
      const allowance = { kind, value, workspace: everywhere ? null : context.places.workspace };
      return options.remove ? remove(allowance, given, context) : add(allowance, given, context);
    });
}

/** Without the allowances, so that one which no longer loads can still be taken back. */
async function contextHere(): Promise<Context> {
  const [env, cwd] = [process.env, realPath(currentDirectory())];
  const places = findPlaces(env, cwd);
  const { boundary, files } = await loadBoundaryFile(operatorBoundaryPath(env));
  return { env, cwd, boundary, places: { ...places, boundaryFiles: files } };
}

function describe({ kind, value, workspace }: Allowance): string {
  return printable(`${kind} ${value} ${workspace === null ? 'in every workspace' : `in ${workspace}`}`);
}

function list({ json }: Options): Promise<void> {
  const all = readAllowances(stateDirOf(process.env));
  if (all.length === 0 && !json) console.error('Nothing has been allowed beside the boundary.');
  return printLines(all.map(json ? jsonLine : describe));
}

async function add(allowance: Allowance, given: string, context: Context): Promise<void> {
  const { kind, value, workspace } = allowance;
  const { env, places } = context;
  if (workspace !== null) requireUsableWorkspace(places);
  requireOpenable(kind, given, context);
  if (kind === 'secret') requireSecret(realPath(absolutePath(given, context)), context);
  if (kind === 'read' || kind === 'write') requireOutside(String(value), context);

  const allowances = [...readAllowances(places.stateDir), allowance];
  const { boundary } = await loadBoundaryFile(operatorBoundaryPath(env), { ...places, allowances });
  const inForce = ALLOWANCE_KEYS[kind].reduce<unknown>((settings, key) => Reflect.get(Object(settings), key), boundary);
  if (workspace !== null && !(Array.isArray(inForce) && inForce.includes(value))) {
    throw new Failure(
      `${workspace}/${WORKSPACE_BOUNDARY} narrows ${ALLOWANCE_KEYS[kind].join('.')}, so this would have no effect`,
      'take that setting out of the file; or allow it with --everywhere, and list it there too',
    );
  }
  const isNew = changeAllowance(places.stateDir, 'add', allowance, operatorName());
  console.log(`${isNew ? 'Allowed' : 'Already allowed:'} ${describe(allowance)}.`);
  console.log(
    printable(
      `To take it back: agint-guard allow --remove ${kind} ${shellWord(given)}${workspace === null ? ' --everywhere' : ''}`,
    ),
  );
}

/** An exception covers all beneath it, and none reaches into a secret directory. */
function requireSecret(path: string, { boundary, places }: Context): void {
  const [outermost] = new PathSet(boundary.hard_constraints.secrets.paths, places).covering(path, () => true);
  if (outermost === undefined)
    throw new Failure(`${path} is not a secret`, 'name one file or directory that was refused as one');
  if (outermost === path) return;
  throw new Failure(
    `${path} lies in the secret directory ${outermost}, which opens only as a whole`,
    `move the file out, or run: agint-guard allow secret ${shellWord(outermost)}`,
  );
}

function requireOutside(path: string, { places }: Context): void {
  if (isWithin(path, places.workspace)) {
    throw new Failure(
      `${path} lies in the workspace, which commands read and write already`,
      'for a secret, run: agint-guard allow secret PATH',
    );
  }
  if (!existsSync(path))
    console.error(printable(`agint-guard: ${path} does not exist; commands will see it once it does`));
}

function remove(allowance: Allowance, given: string, { places }: Context): void {
  // A path may lead elsewhere by now, so the value is also taken as the list shows it.
  const removed = [allowance, { ...allowance, value: given }].find((candidate) =>
    changeAllowance(places.stateDir, 'remove', candidate, operatorName()),
  );
  if (removed) console.log(`No longer allowed: ${describe(removed)}.`);
  else console.error(`agint-guard: there is no allowance for ${describe(allowance)}; \`agint-guard allow\` lists them`);
  if (!removed) process.exitCode = EXIT_NO;
}
