// The parts of the SDK that are used. They share classes, so they are bundled as one file, which only `mcp` reads.
export { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
export { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
