import type { Command } from 'commander';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import { readAllowances } from '../../boundary/allowances.js';
import { stateDirOf } from '../../boundary/places.js';
import { appendRecord } from '../../log/append.js';
import { jsonLine } from '../../log/format.js';
import { changeAllowance } from '../allow/store.js';
import { removeCompiledBoundaries, removeTree, type StoredWorkspace, storedWorkspaces } from '../stored-workspaces.js';
import { operatorName, printLines, sizeInWords } from './log-common.js';

export function register(program: Command): void {
  program
    .command('workspaces')
    .description('list what is stored for each workspace: private folders, undo and caches')
    .option('--clean', 'remove it, and the allowances, for the workspaces that are gone; the log stays')
    .option('--json', 'print JSON Lines')
    .action(async ({ clean, json }: { clean?: boolean; json?: boolean }) => {
      const stateDir = stateDirOf(process.env);
      const all = storedWorkspaces(stateDir);
      const gone = all.filter(({ status }) => status === 'gone');
      if (clean) {
        for (const stored of gone) cleanUp(stateDir, stored);
        removeCompiledBoundaries(stateDir);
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

function cleanUp(stateDir: string, stored: StoredWorkspace): void {
  const [{ workspace, bytes }, by] = [stored, operatorName()];
  appendRecord(stateDir, { type: 'clean', workspace, bytes, by });
  // Another project may come to lie at the same path.
  for (const allowance of readAllowances(stateDir)) {
    if (allowance.workspace === workspace) changeAllowance(stateDir, 'remove', allowance, by);
  }
  stored.directories.forEach(removeTree);
}
