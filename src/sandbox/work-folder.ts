// The kernel empties an overlay's work folder when it mounts it, so each sandbox has its own. A layout names it by a
// placeholder, so that a spare sandbox's can equal the next command's.
import { UNREACHABLE, unless } from '../base/errors.js';
import { list, removeTree } from '../base/files.js';
import { STAGE, type Step } from './steps.js';

export const WORK_FOLDER: string = `${STAGE}/private/overlays/OWN`;
/** No command lasts so long, so an older work folder was left by one that was killed. */
const STALE_AFTER_MS = 7 * 24 * 3600 * 1000;

export class WorkFolder {
  readonly #name = `${Date.now()}-${process.pid}-${process.hrtime.bigint()}`;
  #isUsed = false;

  constructor(private readonly privateDir: string) {}

  /** The steps to carry out for this layout. */
  fill(layout: Step[]): Step[] {
    const own = (word: string | number): string =>
      String(word).replace(WORK_FOLDER, `${STAGE}/private/overlays/${this.#name}`);
    return layout.map((step): Step => {
      if (step[0] !== 'overlay') return step;
      this.#isUsed = true;
      return ['overlay', ...step.slice(1).map(own)];
    });
  }

  remove(): void {
    const parent = `${this.privateDir}/overlays`;
    for (const { name } of this.#isUsed ? list(parent) : []) {
      // A spare that is being discarded may still be making folders there.
      if (name === this.#name || Date.now() - Number.parseInt(name, 10) > STALE_AFTER_MS)
        unless(['ENOTEMPTY', ...UNREACHABLE], () => removeTree(`${parent}/${name}`));
    }
  }
}
