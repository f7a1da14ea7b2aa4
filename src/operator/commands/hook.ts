import type { Command } from 'commander';
import { CLIENTS, clientNamed } from '../../clients/client.js';
import { answerMessage } from '../../clients/hook.js';
import { readHookMessage } from '../../clients/hook-messages.js';

export function register(program: Command): void {
  program
    .command('hook')
    .description("judge and log the tool call in a client's hook message, read from standard input")
    .argument('<client>', CLIENTS.join(', '))
    .option('--route <directory>', 'what `setup` pinned; its launcher passes this')
    .addHelpText('after', "\nThe answer is in the client's own form. Any failure exits 2, which blocks the call.")
    .action(async (name: string, { route }: { route?: string }) => {
      const hook = {
        client: clientNamed(name),
        routeDirectory: route,
        env: process.env,
        cwd: process.cwd(),
        parent: process.ppid,
      };
      const { stdout, stderr, status } = await answerMessage(hook, await readHookMessage(process.stdin));
      process.stdout.write(stdout);
      process.stderr.write(stderr);
      process.exitCode = status;
    });
}
