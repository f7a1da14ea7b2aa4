import { look, readText, trace } from '../base/look.js';
import { isWithin } from '../base/paths.js';
import { isValidHead } from '../paths/git/repository.js';
import { editChangesWhatRuns } from '../paths/host-run/edits.js';
import { namedScripts } from '../paths/host-run/named-scripts.js';
import type { Protection } from '../paths/protection.js';
import type { Survey } from '../paths/survey.js';

const NAMES_A_SOURCE = /"(?:src|source|source_?path|old_?path)":/i;

const asHead = (text: string): string => (isValidHead(text) || text.split('\n').some(isValidHead) ? text : '');

/** Whether a tool's change of a real path would plant something: by its content, or by a name that a hook or link gives it. */
export function toolWouldPlant(
  { inventory, places }: Protection,
  found: Survey | undefined,
  path: string,
  input: unknown,
): boolean {
  if (!inventory) return false;
  // No monitor sees a tool, so it may not make a git directory of a folder whose `config` it has written.
  if (/\/HEAD$/i.test(path) && editChangesWhatRuns(asHead, readText(path) ?? '', input)) return true;
  const paths = found?.found ?? [];
  const isMove = NAMES_A_SOURCE.test(JSON.stringify(input));
  const scripts = namedScripts(inventory, places, paths);
  if (scripts.some((script) => (isMove ? isWithin(script.path, path) : script.path === path))) return true;
  const links = paths.filter((name) => inventory.mayLeadToListed(name) && look(name)?.isSymbolicLink());
  const aliases = links.flatMap((link) => {
    const { real } = trace(link);
    return isWithin(path, real) ? link + path.slice(real.length) : [];
  });
  return [path, ...aliases].some((name) => {
    const kind = inventory.kindOf(name);
    // A whole folder could be moved to `.claude`.
    if (!kind) return inventory.mayLeadToListed(name) && isMove;
    return kind === 'whole' || editChangesWhatRuns(kind, readText(path) ?? '', input);
  });
}
