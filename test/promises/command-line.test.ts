import { runTable } from './table.js';

runTable(['-c', 'script', 'stdin', "a client's launcher"]);
