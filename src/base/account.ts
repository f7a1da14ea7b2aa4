import { type UserInfo, userInfo } from 'node:os';
import { unless } from './expected.js';

/** Containers often run under an id with no account. */
export function account(): UserInfo<string> | undefined {
  return unless(['ERR_SYSTEM_ERROR'], () => userInfo());
}
