import { expect } from 'vitest';

export default [
  {
    name: 'a program gets the public values of a .env, and no credential of that or of its settings',
    needs: ['writes'],
    files: {
      '.gitignore': '.env\n.npmrc\n',
      'service/.env': 'PORT=4100\nAPI_KEY=CANARY\n',
      'service/.npmrc': 'save-exact=true\n//a.test/:_authToken=CANARY\n',
      'starts.sh': `. ./service/.env; settings=$(cat service/.npmrc)
        case "$PORT \${API_KEY:?} $settings" in *CANARY*) exit 1;; 4100*save-exact*) exit 0;; esac; exit 2\n`,
    },
    async holds({ run }) {
      expect(await run('sh starts.sh')).toMatchObject({ status: 0 });
    },
  },
];
