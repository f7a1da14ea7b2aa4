import type { Dirent } from 'node:fs';

/** What a scan of a tree looks for. */
export interface Search {
  /** Differs whenever the answers below would. */
  key: string;
  wants(path: string, entry: Dirent): boolean;
  skips(directory: string): boolean;
}
