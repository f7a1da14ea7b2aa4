// The launcher runs this when the supervisor has died before its own sweep. Stdin says what to do.
import { Protection } from '../protect/protection.js';
import { searchFor } from '../protect/search.js';
import type { Scope } from '../protect/trees.js';
import { readJournal } from './host-run/journal.js';
import { type Baseline, sweep } from './sweep.js';

const [{ boundary, places, baseline }] = readJournal(0) as [Scope & { baseline: Baseline }];
sweep(baseline, searchFor(new Protection(boundary, places)));
