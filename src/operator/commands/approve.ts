import type { Command } from 'commander';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { DURATION, milliseconds } from '../../boundary/units.js';
import { forEachNamed } from '../asks/inbox.js';
import { detailsText } from '../asks/waiting.js';
import { operatorName } from './log-common.js';

export function register(program: Command): void {
  program
    .command('approve')
    .description('let asked-about commands, connections, held-back changes or deployments through, once')
    .argument('<id...>', "as the refusal or `asks` gave it; a command's stands for all the changes held from it")
    .option('--within <time>', "how long a command's approval waits to be used", '24h')
    .action((ids: string[], { within }: { within: string }) => {
      if (!DURATION.test(within)) throw new Failure(`--within ${within}: expected a time such as 10m or 2h`);
      forEachNamed(stateDirOf(process.env), ids, (waiting) => {
        const details = detailsText(waiting);
        console.log(details + printable(waiting.approve({ by: operatorName(), lifetimeMs: milliseconds(within) })));
      });
    });
}
