// What the sandbox would find at a path that its name does not show: a hard link to a secret, a script that git's
// configuration names, the host's own /tmp. A tool's verdict asks this as a fact.

import { readRegular, readText, tryLstat } from '../base/files.js';
import { addonIfBuilt } from '../base/native.js';
import { isWithin } from '../base/paths.js';
import type { Facts } from '../boundary/facts.js';
import { isTooWide, type Places } from '../boundary/places.js';
import { isValidHead } from '../paths/git/repository.js';
import { editChangesWhatRuns } from '../paths/host-run/edits.js';
import { namedScripts } from '../paths/host-run/named-scripts.js';
import { Protection } from '../paths/protection.js';
import type { Survey } from '../paths/survey.js';
import { findTrees } from '../paths/trees.js';
import type { ToolSubject } from '../policy/verdict.js';
import type { FileRules } from '../sandbox/monitor/rules.js';
import { privateKeysIn } from '../tokens/private-keys.js';
import { installedSettings } from '../toolchain/installed.js';
import { fileRules } from './file-rules.js';
import type { Guard } from './guard.js';
import { scratchObstacle } from './shared-tmp.js';

const IN_GIT_DIRECTORY = /\/\.git(?:\/|$)/i;
const HARMLESS_IN_GIT = /\/\.git\/(?:info\/exclude|\w*MSG|[^/]*\.(?:txt|md))$/;
const NAMES_A_SOURCE = /"(?:src|source|source_?path|old_?path)":/i;

/** `scratch` gathers the files in a temporary folder that the call names, each with whether it may change it. */
export function toolObstacles(
  guard: Guard,
  call: ToolSubject,
  facts: Facts,
  scratch: Map<string, boolean>,
): Facts['toolObstacle'] {
  const { boundary, places } = guard;
  const protection = Protection.of(boundary, places);
  const guardsHostRun = !boundary.disabled_rules.includes('edit-host-executed');
  let rules: FileRules | undefined;

  return (path, use) => {
    const changes = use.startsWith('change');
    if (use.endsWith('scratch')) {
      scratch.set(path, changes || scratch.get(path) === true);
      return scratchObstacle(places, path, changes, protection.restrictionOn(path, facts) !== undefined);
    }
    if (!changes && installedSettings(guard, guard.env).some((each) => each.path === path)) {
      return 'which may hold credentials';
    }
    const stats = tryLstat(path);
    if (!changes && !(stats?.isFile() && (stats.nlink > 1 || mayHoldCredential(path, protection)))) return null;
    // Another rule refuses these by name.
    const restriction = protection.restrictionOn(path, facts);
    if (changes ? restriction === 'frozen' || restriction === 'hostRun' : protection.secrets.covers(path, facts))
      return null;
    const inWorkspace = isWithin(path, places.workspace) ? path.slice(places.workspace.length) : path;
    if (changes && guardsHostRun && IN_GIT_DIRECTORY.test(inWorkspace) && !HARMLESS_IN_GIT.test(path)) {
      return 'which decides what git does on the host';
    }
    rules ??= rulesForTools(guard);
    if (changes && wouldPlant(protection, rules?.survey, path, call.input)) {
      return 'which could then make the host run something (edit-host-executed)';
    }
    const rule = rules?.ruleOf(path, changes) ?? {};
    if (rule.refusal && rule.view) return 'which is hidden from commands';
    if (rule.beforeRead) return 'which holds a credential (a command can read and change it, less that)';
    return changes && (rule.refusal || (rule.isRun && rule.isShadowed)) ? 'which commands may only read' : null;
  };
}

/** Whether a tool's change of a real path would plant something: by its content, or by a name that a hook or link gives it. */
function wouldPlant(
  { inventory, places }: Protection,
  survey: Survey | undefined,
  path: string,
  input: unknown,
): boolean {
  if (!inventory) return false;
  const asHead = (text: string): string => (isValidHead(text) || text.split('\n').some(isValidHead) ? text : '');
  // No monitor sees a tool, so it may not make a git directory of a folder whose `config` it has written.
  if (/\/HEAD$/i.test(path) && editChangesWhatRuns(asHead, readText(path) ?? '', input)) return true;
  const isMove = NAMES_A_SOURCE.test(JSON.stringify(input));
  const scripts = survey?.scripts ?? namedScripts(inventory, places, []);
  if (scripts.some((script) => (isMove ? isWithin(script.path, path) : script.path === path))) return true;
  return (survey?.namesOf(path) ?? [path]).some((name) => {
    const kind = inventory.kindOf(name);
    // A whole folder could be moved to `.claude`.
    if (!kind) return inventory.mayLeadToListed(name) && isMove;
    return kind === 'whole' || editChangesWhatRuns(kind, readText(path) ?? '', input);
  });
}

function mayHoldCredential(path: string, { secrets }: Protection): boolean {
  const isSettings = [secrets.settings, secrets.gitSettings].some((set) => set.matches(path, () => false));
  return isSettings || privateKeysIn(readRegular(path)?.toString('latin1') ?? '').length > 0;
}

/** What is derived from places is kept by their identity. */
const toolPlaces = new WeakMap<Places, Places>();

/** The rules that a sandbox would have, if it could write all that tools can. Nothing where no command can run. */
export function rulesForTools({ boundary, places: given, profile, env }: Guard): FileRules | undefined {
  if (process.platform !== 'linux' || !addonIfBuilt() || isTooWide(given.workspace, given.hostHome)) return undefined;
  const { read = [], edit = [], write = [] } = given.clientPaths ?? {};
  const places = toolPlaces.get(given) ?? { ...given, clientPaths: { read, edit: [], write: [...write, ...edit] } };
  toolPlaces.set(given, places);
  const scope = { boundary, places, profile, hostEnv: env };
  return fileRules(scope, findTrees(scope)).rules;
}
