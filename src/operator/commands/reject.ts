import type { Command } from 'commander';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { forEachNamed } from '../asks/inbox.js';
import { operatorName } from './log-common.js';

export function register(program: Command): void {
  program
    .command('reject')
    .description('turn down things that wait')
    .argument('<id...>', "as the refusal or `asks` gave it; a command's stands for all the changes held from it")
    .option('--reason <text>', 'for the log, and for a command that still waits')
    .action((ids: string[], { reason }: { reason?: string }) =>
      forEachNamed(stateDirOf(process.env), ids, (waiting) =>
        console.log(printable(waiting.reject({ by: operatorName(), reason }))),
      ),
    );
}
