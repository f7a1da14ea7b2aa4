/** Compiles a user's regular expression for an engine that takes linear time. Throws if it is not valid there. */
export function compileUserPattern(pattern: string, flags: string = ''): (text: string) => boolean {
  // Loaded here, since most boundaries have no pattern and every command would pay for it.
  const { RE2JS }: typeof import('re2js') = require('re2js');
  const bits =
    (flags.includes('i') ? RE2JS.CASE_INSENSITIVE : 0) |
    (flags.includes('m') ? RE2JS.MULTILINE : 0) |
    (flags.includes('s') ? RE2JS.DOTALL : 0);
  const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern), bits);
  return (text) => compiled.test(text);
}
