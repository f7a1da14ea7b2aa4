// What the sandbox would find at a path that its name does not show: a hard link to a secret, a script that git's
// configuration names, the host's own /tmp. A tool's verdict asks this as a fact.

import { look, readText } from '../base/look.js';
import { addonIfBuilt } from '../base/native.js';
import { isWithin } from '../base/paths.js';
import type { Facts } from '../boundary/facts.js';
import { isTooWide } from '../boundary/places.js';
import { Protection } from '../paths/protection.js';
import { findTrees } from '../paths/trees.js';
import type { ToolSubject } from '../policy/verdict.js';
import type { Rules } from '../sandbox/monitor/rules.js';
import { privateKeysIn } from '../tokens/classify.js';
import { installedSettings } from '../toolchain/installed.js';
import { fileRules } from './furnish.js';
import type { Guard } from './guard.js';
import { scratchObstacle } from './shared-tmp.js';
import { toolWouldPlant } from './tool-host-run.js';

const IN_GIT_DIRECTORY = /\/\.git(?:\/|$)/i;
const HARMLESS_IN_GIT = /\/\.git\/(?:info\/exclude|\w*MSG|[^/]*\.(?:txt|md))$/;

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
  let rules: Rules | undefined;

  return (path, use) => {
    const changes = use.startsWith('change');
    if (use.endsWith('scratch')) {
      scratch.set(path, changes || scratch.get(path) === true);
      return scratchObstacle(places, path, changes, protection.restrictionOn(path, facts) !== undefined);
    }
    if (!changes && installedSettings(guard, guard.env).some((each) => each.path === path)) {
      return 'which may hold credentials';
    }
    const stats = look(path);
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
    if (changes && toolWouldPlant(protection, rules?.survey, path, call.input)) {
      return 'which could then make the host run something (edit-host-executed)';
    }
    const rule = rules?.ruleOf(path, changes) ?? {};
    if (rule.refusal && rule.view) return 'which is hidden from commands';
    if (rule.beforeRead) return 'which holds a credential (a command can read and change it, less that)';
    return changes && (rule.refusal || (rule.isRun && rule.isShadowed)) ? 'which commands may only read' : null;
  };
}

function mayHoldCredential(path: string, { secrets }: Protection): boolean {
  const isSettings = [secrets.settings, secrets.gitSettings].some((set) => set.matches(path, () => false));
  return isSettings || privateKeysIn(readText(path) ?? '').length > 0;
}

/** The rules that a sandbox would have, if it could write all that tools can. Nothing where no command can run. */
export function rulesForTools({ boundary, places: given, profile, env }: Guard): Rules | undefined {
  if (process.platform !== 'linux' || !addonIfBuilt() || isTooWide(given.workspace, given.hostHome)) return undefined;
  const { read = [], edit = [], write = [] } = given.clientPaths ?? {};
  const places = { ...given, clientPaths: { read, edit: [], write: [...write, ...edit] } };
  const scope = { boundary, places, profile, hostEnv: env };
  return fileRules(scope, findTrees(scope)).rules;
}
