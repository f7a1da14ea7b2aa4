import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { EXIT_NO } from '../../base/exit-status.js';
import { printable } from '../../base/text.js';
import { gateChecks } from '../../boundary/rule-definitions.js';
import { check } from '../../engine/check.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { listRules } from '../../policy/listing.js';

interface Options {
  json?: boolean;
  test?: boolean;
  export?: boolean;
  import?: string;
}

export function register(program: Command): void {
  program
    .command('rules')
    .description('list the rules that the boundary generates, or test them')
    .option('--json', 'print the list as JSON')
    .option('--test', 'check each rule against its own examples')
    .option('--export', "print the rules as a storage file of dsh's agint-rules")
    .option('--import <file>', "print the rules in agint-rules' storage file as a boundary")
    .action(async (options: Options) => {
      const guard = await openGuard();
      const { rules } = guard.policy;
      if (options.test) testRules(guard);
      else if (options.export || options.import) await convertRules(guard, options.import);
      else if (options.json) console.log(JSON.stringify(rules.map(({ match: _, ...described }) => described)));
      else console.log(rulesText(guard));
    });
}

function rulesText({ policy, files }: Guard): string {
  const checks = Object.values(gateChecks).join(', ');
  return `${listRules(policy)}\n\nThe gate checks: ${checks}.\nFrom: ${printable(files.join(', '))}`;
}

async function convertRules({ boundary }: Guard, storageFile: string | undefined): Promise<void> {
  const { exportAgintRules, importAgintRules } = await import('../../frontends/clients/agint-rules.js');
  const { text, notes } = storageFile
    ? importAgintRules(readFileSync(storageFile, 'utf8'), boundary)
    : exportAgintRules(boundary);
  process.stdout.write(text);
  for (const note of notes) console.error(printable(note));
}

function testRules(guard: Guard): void {
  const failures: string[] = [];
  let count = 0;
  for (const { id, examples = {} } of guard.policy.rules) {
    for (const [commands = [], mustMatch] of [
      [examples.match, true],
      [examples.no_match, false],
    ] as const) {
      for (const command of commands) {
        count++;
        const { rules } = check(guard, { command }, { cwd: guard.places.workspace }).verdict;
        if (rules.some((rule) => rule.id === id) === mustMatch) continue;
        failures.push(`${id} ${mustMatch ? 'does not match' : 'wrongly matches'}: ${printable(command)}`);
      }
    }
  }
  console.log([...failures, `${count - failures.length} of ${count} examples hold.`].join('\n'));
  if (failures.length > 0) process.exitCode = EXIT_NO;
}
