import type { Command } from 'commander';
import { Document, Scalar } from 'yaml';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import { settingAt } from '../../boundary/allowances.js';
import { SHIPPED_BOUNDARY } from '../../boundary/source.js';
import { rowsOf } from '../../log/view/rows.js';
import type { Filter } from '../../log/view/select.js';
import { shortTime } from '../../log/view/text.js';
import { type PastRefusal, refusalsIn } from '../allow/refusals.js';
import { type AllowContext, contextHere } from '../allow/values.js';
import { chosenRecords, withFilters } from './log-common.js';

type Counted = PastRefusal & { count: number };

export function register(program: Command): void {
  withFilters(program.command('suggest'))
    .description('print a boundary that extends the live one and allows what the log shows was refused')
    .action(async (filter: Filter) => {
      const context = await contextHere();
      const refusals = new Map<string, Counted>();
      for (const row of rowsOf(chosenRecords(context.places.stateDir, filter))) {
        for (const refusal of refusalsIn(row, context)) {
          const key = JSON.stringify(refusal.remedy);
          refusals.set(key, { ...refusal, count: (refusals.get(key)?.count ?? 0) + 1 });
        }
      }
      process.stdout.write(
        boundaryText(
          [...refusals.values()].sort((one, other) => other.count - one.count),
          context,
        ),
      );
    });
}

function evidenceOf({ count, record, command }: Counted): string {
  const last = `${shortTime(record.time)} (${printable(record.id)})`;
  return `refused ${counted(count, 'time')}, last ${last}${command === undefined ? '' : `: ${printable(command, 100)}`}`;
}

function boundaryText(refusals: Counted[], { boundary, places }: AllowContext): string {
  const [live] = places.boundaryFiles;
  const document = new Document({ extends: live === SHIPPED_BOUNDARY ? 'default' : live });
  const closed: string[] = [];
  let offered = 0;
  for (const refusal of refusals) {
    const { remedy } = refusal;
    if ('closed' in remedy) {
      closed.push(` - ${printable(remedy.closed, 300)}`, `     ${evidenceOf(refusal)}`);
      continue;
    }
    const { key, value } = remedy;
    const listed = settingAt(boundary, key);
    if (Array.isArray(listed) && listed.includes(value)) continue;
    // A name that a command chose must not redraw the terminal on which it is reviewed.
    if (printable(String(value)) !== String(value)) {
      closed.push(
        ` - ${printable(String(value), 300)}: its name holds a control character`,
        `     ${evidenceOf(refusal)}`,
      );
      continue;
    }
    if (!document.hasIn(key)) document.setIn(key, document.createNode([]));
    document.addIn(key, Object.assign(new Scalar(value), { commentBefore: ` ${evidenceOf(refusal)}` }));
    offered++;
  }
  document.commentBefore =
    offered === 0
      ? ' The log shows no refusal that an entry of the boundary would lift.'
      : ' Learnt from what the agent tried, which is not always what it should have: remove each entry that you do not want.\n' +
        ' Save it beside the live boundary, not over it, and name it in AGINT_BOUNDARY.';
  if (closed.length > 0) document.comment = [' Refused too, and left closed:', ...closed].join('\n');
  return document.toString({ lineWidth: 0 });
}
