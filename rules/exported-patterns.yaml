# The programs that the patterns of `agint-guard rules --export` know. A regular expression cannot hold all of
# programs/, so these are the commonest, by what they do with their operands.

readers: [cat, tac, less, more, head, tail, base64, xxd, od, strings, source, ., nl, sort, cut, wc, diff, openssl]
# These read every operand but the first, which is a pattern or a script.
searchers: [grep, egrep, fgrep, rg, sed, awk, jq]
# These read every operand but the last, and write that.
copiers: [cp, mv, scp, rsync]
writers: [tee, truncate]
removers: [rm, rmdir, unlink, shred, mv]
# These write their operands when given -i.
editors: [sed, perl]
# These only look at a path, or at the names beneath it.
listers: [cd, ls, du, stat, tree, test, "[", "[["]
senders: [curl, wget]
interpreters: [python, python3, node, ruby]
shells: [sh, bash, dash, zsh]
# A command follows these, their options and their numbers.
wrappers: [env, nice, ionice, time, timeout, nohup, setsid, xargs, busybox, exec, stdbuf, if, then, elif, else, while,
           until, do, "!", "{"]
