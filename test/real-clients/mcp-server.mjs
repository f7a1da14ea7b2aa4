// An MCP server whose tools only say that they were called.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

serveStdio(() => {
  const server = new McpServer({ name: 'files', version: '1' });
  for (const [name, argument] of Object.entries({ grep: 'pattern', run_command: 'command' })) {
    const tool = { description: name, inputSchema: z.object({ [argument]: z.string() }) };
    server.registerTool(name, tool, () => ({ content: [{ type: 'text', text: `${name} was called` }] }));
  }
  return server;
});
