// Copies the user's settings for package managers into the private home. A command's own changes to a copy last until
// the user's file changes.
import { errorCode, messageOf } from '../../base/failure.js';
import { readTable, updateTable } from '../../base/json-file.js';
import { look, readRegular, trace } from '../../base/look.js';
import { isWithin } from '../../base/paths.js';
import { printable } from '../../base/text.js';
import { privateDirs, workspaceStateDir } from '../../boundary/private-dirs.js';
import { ABSENT, type Entry, writeEntry } from '../../protect/held/entry.js';
import { type Scope, visibleTrees } from '../../protect/trees.js';
import { machine } from './data.js';

/** Returns notes on files that could not be understood. */
export async function carrySettings({ boundary, places, profile }: Scope): Promise<string> {
  if (profile === 'eval') return '';
  const record = `${workspaceStateDir(places)}/carried-settings.json`;
  const carried = readTable<string>(record);
  const changes = new Map<string, string | undefined>();
  let notes = '';
  for (const { files, format, keys } of machine.settings) {
    for (const name of files.map((file) => file.slice(1))) {
      const [source, copy] = [places.hostHome + name, privateDirs(places).home + name];
      const found =
        boundary.workspace_permissions.tool_settings && look(source) ? trace(source, places.hostHome) : undefined;
      const isSteered = (step: string): boolean =>
        visibleTrees(boundary, places, profile).some(({ path, writable }) => writable && isWithin(step, path));
      const stats = found && ![found.real, ...found.links].some(isSteered) ? found.stats : undefined;
      const stamp = stats && `${stats.ino} ${stats.ctimeMs} ${keys}`;
      if (stamp === carried[name] && (!stamp || look(copy))) continue;
      try {
        let entry: Entry = ABSENT;
        if (stamp) {
          const { filterSettings } = await import('./formats.js');
          const text = new TextDecoder().decode(readRegular(source));
          entry = { kind: 'file', content: Buffer.from(await filterSettings(text, format, keys)), mode: 0o644 };
        }
        writeEntry(copy, entry);
        changes.set(name, stamp);
      } catch (error) {
        // A parser's message may quote the file, credentials and all.
        const cause = errorCode(error)?.match(/^E[A-Z]+$/)
          ? messageOf(error)
          : `it is not valid ${format.toUpperCase()}`;
        notes += `agint-bash: note: The settings of ~${name} are not in force here: ${printable(cause)}\n`;
      }
    }
  }
  updateTable(record, changes);
  return notes;
}
