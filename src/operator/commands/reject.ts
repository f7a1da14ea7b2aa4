import type { Command } from 'commander';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { findWaiting } from '../asks/inbox.js';
import { operatorName } from './log-common.js';

export function register(program: Command): void {
  program
    .command('reject')
    .description('turn down something that waits')
    .argument('<id>', 'the id that the refusal or `asks` gave')
    .option('--reason <text>', 'for the log, and for a command that still waits')
    .action((id: string, { reason }: { reason?: string }) => {
      console.log(printable(findWaiting(stateDirOf(process.env), id).reject({ by: operatorName(), reason })));
    });
}
