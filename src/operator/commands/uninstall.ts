import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { CLIENTS } from '../../clients/client.js';
import { routeDirectory } from '../../clients/route.js';
import { planUndo } from '../../clients/setup/plan.js';
import { listDaemons } from '../../engine/daemon/control.js';

export function register(program: Command): void {
  program
    .command('uninstall')
    .description(
      "undo every client's route and stop the daemon and every session, so that the package can go; the log is kept",
    )
    .action(async () => {
      const { env } = process;
      const stateDir = stateDirOf(env);
      const routed = CLIENTS.filter((client) => existsSync(routeDirectory(client, env)));
      for (const plan of routed.map((client) => planUndo(client, env))) plan.apply();
      const daemons = await listDaemons(stateDir);
      const sessions = daemons.flatMap((daemon) => daemon.sessions);
      await Promise.all(daemons.map((daemon) => daemon.stop()));
      rmSync(join(stateDir, 'cache'), { recursive: true, force: true });
      console.log(`Routes undone: ${routed.join(', ') || 'none'}. Sessions stopped: ${sessions.length}.${daemons.length > 0 ? ' The daemon is stopped.' : ''}
The log stays in ${printable(stateDir)}, and your boundary files where they are.
In a repository with the gate's hooks, run: agint-guard setup git --undo
Then remove the package: npm uninstall --global agint-bash`);
    });
}
