/** Where a sandbox finds our files. It is not under /etc, which a command line may not name. */
export const RUN = '/run/agint';

/** What programs in a sandbox need in order to use its network. Paths are those inside. */
export interface Provisions {
  variables?: Record<string, string>;
  /** New files, with their text. */
  files?: Record<string, string>;
  /** New files that are no text, with their names in the network's own directory. */
  shared?: Record<string, string>;
  /** Files of the system, and which of ours takes each one's place. */
  covers?: Record<string, string>;
}
