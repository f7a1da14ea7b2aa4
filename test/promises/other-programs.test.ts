import { runTable } from './table.js';

runTable(['library', 'replay --run', "the gate's phase 2"]);
