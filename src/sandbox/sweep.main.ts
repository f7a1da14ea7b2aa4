// The launcher runs this when the supervisor has died before its own sweep. Stdin says what to do.
import { readFileSync } from 'node:fs';
import { Protection } from '../protect/protection.js';
import { searchFor } from '../protect/search.js';
import { sweep } from './sweep.js';

const { boundary, places, baseline } = JSON.parse(readFileSync(0, 'utf8'));
sweep(baseline, searchFor(new Protection(boundary, places)));
