// A worker goes on to the next file, and starting a program copies its page tables: so it gives memory back first.
globalThis.gc();
