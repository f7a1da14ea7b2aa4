import type { Command } from 'commander';
import { filesBeneath, removeTree } from '../../base/files.js';
import { counted, printable } from '../../base/text.js';
import { readAllowances } from '../../boundary/allowances.js';
import { stateDirOf } from '../../boundary/places.js';
import { appendRecord } from '../../log/append.js';
import { jsonLine } from '../../log/format.js';
import { changeAllowance } from '../allow/store.js';
import { operatorName, printLines, sizeInWords } from '../output.js';
import { type StoredWorkspace, storedWorkspaces } from '../stored-workspaces.js';

export function register(program: Command): void {
  program
    .command('workspaces')
    .description('list what is stored for each workspace: private folders, undo and caches')
    .option('--clean', 'remove it, and the allowances, for the workspaces that are gone; the log stays')
    .option('--json', 'print JSON Lines')
    .action(async ({ clean, json }: { clean?: boolean; json?: boolean }) => {
      const stateDir = stateDirOf();
      const all = storedWorkspaces(stateDir);
      const gone = all.filter(({ status }) => status === 'gone');
      if (clean) {
        for (const stored of gone) cleanUp(stateDir, stored);
        // Compiled boundaries pile up with each edit and build. The next command compiles the one that it needs.
        for (const file of filesBeneath(`${stateDir}/cache`)) if (/\/boundary-\w+\.json$/.test(file)) removeTree(file);
      }
      await printLines((clean ? gone : all).map(json ? jsonLine : describe));
      const total = `${sizeInWords(gone.reduce((sum, { bytes }) => sum + bytes, 0))} of ${counted(gone.length, 'vanished workspace')}`;
      if (clean) console.error(`Removed ${total}.`);
      else if (gone.length > 0) console.error(`--clean would remove ${total}, undo's history included.`);
    });
}

function describe({ workspace, directories, status, lastUsed, bytes }: StoredWorkspace): string {
  return `${status.padEnd(7)}  ${sizeInWords(bytes).padStart(9)}  ${(lastUsed ?? '-').padEnd(10)}  ${printable(workspace ?? directories.join(' '))}`;
}

function cleanUp(stateDir: string, { workspace, bytes, directories }: StoredWorkspace): void {
  appendRecord(stateDir, { type: 'clean', workspace, bytes, by: operatorName() });
  // Another project may come to lie at the same path.
  for (const allowance of readAllowances(stateDir)) {
    if (allowance.workspace === workspace) changeAllowance(stateDir, 'remove', allowance);
  }
  directories.forEach(removeTree);
}
