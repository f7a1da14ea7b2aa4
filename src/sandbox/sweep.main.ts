// The keeper runs this when the supervisor has died before its own sweep. Stdin is the sandbox's journal.
import { Protection } from '../paths/protection.js';
import { searchFor } from '../paths/search.js';
import { Drafts } from './host-run/drafts.js';
import { Journal } from './host-run/journal.js';
import { Listing } from './host-run/listing.js';
import { Sweep } from './sweep.js';

const journal = new Journal(0);
const protection = new Protection(journal.baseline.boundary, journal.baseline.places);
new Sweep(journal, new Listing(journal.baseline, protection.inventory)).run(searchFor(protection));
new Drafts(journal).settle(() => true);
