import type { Command } from 'commander';
import { EXIT_USAGE } from '../../base/exit-status.js';
import { realPath, stateDirOf } from '../../boundary/places.js';
import { jsonLine } from '../../log/format.js';
import { parseTime } from '../../log/view/select.js';
import { ASKS_SINCE, forEachNamed, inbox } from '../asks/inbox.js';
import { batchLine, detailsText, inBatches, type Waiting } from '../asks/waiting.js';
import { printFailure, printLines } from './log-common.js';

interface Options {
  since: string;
  workspace?: string;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command('asks')
    .description('list what waits for a person; with ids, show all that approving them grants')
    .argument('[id...]')
    .option('--since <time>', 'list the commands that asked from this time', ASKS_SINCE)
    .option('--workspace <directory>', "list only this workspace's", (given) => realPath(given))
    .option('--json', 'print JSON Lines')
    .action((ids: string[], options: Options) => {
      if (ids.length === 0) return list(options);
      forEachNamed(stateDirOf(process.env), ids, (waiting) =>
        console.log(options.json ? asJson(waiting) : detailsText(waiting).trimEnd()),
      );
    });
}

async function list({ since, workspace, json }: Options): Promise<void> {
  const stateDir = stateDirOf(process.env);
  const everywhere = inbox(stateDir, parseTime(since, 'start'), (failure) => {
    printFailure(failure);
    process.exitCode = EXIT_USAGE;
  })();
  const all = everywhere.filter((waiting) => workspace === undefined || waiting.workspace === workspace);
  if (json) return printLines(all.map(asJson));
  await printLines(inBatches(all).map((batch) => batchLine(stateDir, batch)));
  const nothing =
    everywhere.length > 0 ? 'Nothing waits in that workspace, but something does in another.' : 'Nothing waits.';
  console.error(
    all.length > 0 ? 'Read one with `agint-guard asks ID`; answer with `approve ID...` or `reject ID...`.' : nothing,
  );
}

function asJson({ id, kind, time, workspace, text, waitsUntil, more, difference }: Waiting): string {
  return jsonLine({ id, kind, time, workspace, text, waitsUntil, ...more, difference: difference?.().join('\n') });
}
