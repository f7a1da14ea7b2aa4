import { unlessMalformed } from '../base/expected.js';

/** The ids of the enabled deny rules in the text of agint-rules' storage file. Null if it is no such file. */
export function enabledDenyRules(storage: string): string[] | null {
  const rules = unlessMalformed(() => JSON.parse(storage.replace(/^\ufeff/, '')))?.tables?.rule;
  if (typeof rules !== 'object' || rules === null) return null;
  return Object.keys(rules).filter((id) => rules[id]?.action === 'deny' && rules[id].enabled !== false);
}
