// The result of `log verify` as text, for the terminal and the report.
import { counted } from '../../base/wording.js';
import { describeFault, type Verification } from '../verify.js';

export interface Proof {
  status: 'ok' | 'warn' | 'fail';
  lines: string[];
}

export function proofOf({ records, tornLines, unsigned, head, fault }: Verification, stateDir: string): Proof {
  if (fault) return { status: 'fail', lines: ['The log does not verify.', describeFault(fault)] };
  if (!head && records === 0) {
    return {
      status: 'fail',
      lines: [`There is no log in ${stateDir}: nothing was ever logged there, or it was removed.`],
    };
  }
  const warnings = [
    tornLines > 0 && `Left by writers that died, and never acknowledged: ${counted(tornLines, 'torn line')}.`,
    !head && 'The key is not here, so only the checkpoint vouches for them.',
    unsigned > 0 &&
      `Chained but not signed for${head ? ', as after a kill' : ''}: the last ${counted(unsigned, 'record')}.`,
  ].filter((line): line is string => Boolean(line));
  return {
    status: warnings.length > 0 ? 'warn' : 'ok',
    lines: [`The log verifies: ${counted(records, 'record')}.`, ...warnings],
  };
}
