import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('mcp')
    .description('serve a bash tool and a check tool over MCP, on standard input and output')
    .option('--workspace <directory>', 'the writable tree, for clients that start servers somewhere else')
    .action(async ({ workspace = process.env.AGINT_WORKSPACE }: { workspace?: string }) => {
      const { serveMcp } = await import('../../clients/mcp/server.js');
      await serveMcp({ ...process.env, AGINT_WORKSPACE: workspace }, process.cwd());
    });
}
