import type { Command } from 'commander';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { DURATION, milliseconds } from '../../boundary/units.js';
import { findWaiting } from '../asks/inbox.js';
import { detailsText } from '../asks/waiting.js';
import { operatorName } from './log-common.js';

export function register(program: Command): void {
  program
    .command('approve')
    .description('let one asked-about command, connection, held-back change or deployment through')
    .argument('<id>', 'the id that the refusal or `asks` gave')
    .option('--within <time>', "how long a command's approval waits to be used", '24h')
    .action((id: string, { within }: { within: string }) => {
      if (!DURATION.test(within)) throw new Failure(`--within ${within}: expected a time such as 10m or 2h`);
      const waiting = findWaiting(stateDirOf(process.env), id);
      const details = detailsText(waiting);
      console.log(details + printable(waiting.approve({ by: operatorName(), lifetimeMs: milliseconds(within) })));
    });
}
