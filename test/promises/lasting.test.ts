import { runTable } from './table.js';

runTable(['session', 'interactive shell', 'MCP']);
