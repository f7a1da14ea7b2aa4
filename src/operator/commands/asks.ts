import type { Command } from 'commander';
import { EXIT_USAGE } from '../../base/exit-status.js';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { failureMessage } from '../../engine/messages.js';
import { jsonLine } from '../../log/format.js';
import { parseTime } from '../../log/view/select.js';
import { ASKS_SINCE, findWaiting, inbox } from '../asks/inbox.js';
import { detailsText, type Waiting, waitingLine } from '../asks/waiting.js';
import { printLines } from './log-common.js';

const PREVIEW_LINES = 30;

export function register(program: Command): void {
  program
    .command('asks')
    .description('list what waits for a person; with an id, show all that approving it grants')
    .argument('[id]')
    .option('--since <time>', 'list the commands that asked from this time', ASKS_SINCE)
    .option('--json', 'print JSON Lines')
    .action(async (id: string | undefined, { since, json }: { since: string; json?: boolean }) => {
      const stateDir = stateDirOf(process.env);
      const list = inbox(stateDir, parseTime(since, 'start'), (failure) => {
        process.stderr.write(failureMessage('agint-guard', failure));
        process.exitCode = EXIT_USAGE;
      });
      const all = id === undefined ? list() : [findWaiting(stateDir, id)];
      if (json) return printLines(all.map(asJson));
      if (id !== undefined) return printLines(all.map((waiting) => detailsText(waiting).trimEnd()));
      await printLines(all.flatMap((waiting) => [waitingLine(waiting), ...preview(waiting)]));
      console.error(
        all.length > 0
          ? 'Read one with `agint-guard asks ID`; answer with `approve ID` or `reject ID`.'
          : 'Nothing waits.',
      );
    });
}

function preview({ id, difference }: Waiting): string[] {
  const lines = difference?.() ?? [];
  const rest =
    lines.length > PREVIEW_LINES ? [`  … and ${lines.length - PREVIEW_LINES} lines more: agint-guard asks ${id}`] : [];
  return [...lines.slice(0, PREVIEW_LINES).map((line) => `  │ ${printable(line, 300)}`), ...rest];
}

function asJson({ id, kind, time, workspace, text, waitsUntil, more, difference }: Waiting): string {
  return jsonLine({ id, kind, time, workspace, text, waitsUntil, ...more, difference: difference?.().join('\n') });
}
