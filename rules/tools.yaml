# What an agent's other tools do with their arguments. Names are compared in lower case and without `_` or `-`.
# Clients put an MCP server's name before its tools' in many ways (mcp__fs__read_file, mcp_fs_read_file, fs_read_file,
# fs-read_file), so a name that is not listed is looked up by its last words.

# These run bash: the argument that holds the command, and the one that holds its directory.
shell:
  names: [bash, shell, run_shell_command, exec_command, shell_command, local_shell, monitor, execute_command,
          run_command]
  command: [command, cmd, commands, command_line, argv]
  directory: [workdir, dir_path, directory, cwd]
  # Any other tool is taken to run its command argument if its name has one of these words.
  words: [run, exec, execute, spawn, process, terminal, shell, sh, bash, zsh, powershell, pwsh]

# The arguments that hold paths, in any tool.
path_arguments:
  [path, paths, file, files, file_path, file_paths, filename, absolute_path, notebook_path, dir_path, directory,
   source, destination, old_path, new_path, target_file, target_directory, relative_path, local_path, script_path,
   image_path, input_path, output_path, out_dir, output_dir, source_path, destination_path, src, dest, dst, repo_path,
   resolved_paths]

# The arguments of an outside call that are sent together with their names.
credential_arguments: [passwd, password, token, access_token, auth_token, api_key, secret, client_secret, authorization]

# access:    what happens to the path arguments
# only_if:   the entry applies when these arguments have these values
# globs:     arguments that select files beneath the path
# searches:  it prints from every file beneath the path that matches `pattern`
# patch:     arguments that hold a patch, whose headers name the files
# memory_id: the argument that names a record of agint.memory
# also_paths: further arguments that hold paths
# base:      the plugin of DSH-AGINT that keeps the tool's files, and their folder in its home. No argument is a path then,
#            except as `files` says.
# files:     the names that it opens there. {x} is the argument x. `*`, or an argument that is left out, is a name that the
#            tool chooses, so each link that fits is judged.
# runs_code: it runs the model's code in the client's process, or in another on the host
tools:
  - names: [read, read_file, read_image, read_text_file, read_media_file, read_multiple_files, notebook_read, view_image,
            view, zoom_image, display_image, lsp]
    access: [read]
  - names: [read_many_files]
    access: [read]
    globs: [include]
    searches: true
  - names: [grep, grep_search, search_file_content, rg]
    access: [read]
    globs: [glob, include, include_pattern]
    searches: true
  - names: [glob, find]
    access: [name]
    globs: [pattern]
  - names: [ls, list, list_directory, directory_tree, search_files, get_file_info]
    access: [name]
  - names: [write, write_file, create, create_directory]
    access: [write]
  - names: [str_replace_editor, str_replace_based_edit_tool]
    only_if: { command: view }
    access: [read]
  - names: [str_replace_editor, str_replace_based_edit_tool]
    only_if: { command: create }
    access: [write]
  - names: [edit, multi_edit, notebook_edit, replace, edit_file, str_replace_editor, str_replace_based_edit_tool]
    access: [read, write]
  - names: [move_file]
    access: [read, write, remove]
  - names: [apply_patch, patch]
    patch: [command, input, patch, patch_text]
  - names: [memory_write]
    memory_id: [id]
  - names: [workflow, run_code, cordis_define, cordis_run, plugin_manager, create_worktree, repl, js_repl, node_repl,
            execute_code, run_python, execute_python, run_script, execute_script]
    access: [read]
    runs_code: true
  - names: [working_directory, terminal_open]
    access: [name]
    also_paths: [cd, cwd]
  - names: [present]
    access: [read]

  # DSH-AGINT
  - { names: [wiki_read], access: [read], base: &wiki [agint-wiki, wiki], files: ["{path}"] }
  - { names: [wiki_write], access: [write], base: *wiki, files: ["{path}"] }
  - { names: [wiki_list], access: [name], base: *wiki }
  - { names: [wiki_search, wiki_lint], access: [read], base: *wiki, searches: true }
  - { names: [evolve_read], access: [read], base: &reviews [agint-evolve, reviews], files: ["{path}"] }
  - { names: [evolve_review], access: [write], base: *reviews, files: ["{date}-周复盘.md", "{date}-周复盘-*.md"] }
  - { names: [cron_run_now], only_if: { id: evolve-review }, access: [write], base: *reviews, files: ["*-周复盘*.md"] }
  - { names: [dream_status], access: [name], base: &dreams [agint-dream, dreams] }
  - { names: [dream_diary], access: [read], base: *dreams, files: ["*.md"] }
  - { names: [dream_run_now], access: [write], base: *dreams, files: ["*.md"] }
  - { names: [cron_run_now], only_if: { id: night-dream }, access: [write], base: *dreams, files: ["*.md"] }
  # These use only dsh's own stores.
  - names: [cron_list, cron_health, cron_run_now, evolve_propose, evolve_proposals, evolve_set_status, memory_stats,
            memory_forget_scan, metrics_collect, metrics_summary, metrics_series, tool_stats_summary]

  # These stay on the machine and touch no file.
  - names: [cordis_inspect_list, cordis_inspect_query, cordis_inspect_self, cordis_stop, cordis_undefine, create_goal,
            get_goal, update_goal, schedule_create, schedule_delete, schedule_list, schedule_update, session_search,
            session_trace, session_event_read, session_event_search, session_event_trace, terminal_close, terminal_list,
            terminal_read, terminal_signal, ralph, subagent_fork, list_subagent_models, list_agents, interrupt_agent,
            wait_agent, followup_task, spawn_teammate, team_task_create, team_task_get, team_task_list, team_task_update,
            load_workspace_dependencies]
  - names: [todo_write, todo_read, write_todos, update_plan, exit_plan_mode, ask_user_question, task, agent, skill,
            job_output, job_kill, job_list, bash_output, kill_shell, memory_read, memory_search, tool_search, subagent,
            read_bash, stop_bash, list_bash, rule_check, rule_list, rule_audit, rule_lint, rule_add, rule_remove,
            rule_set_enabled]

# Any other tool is an outside call: all its text is sent, and its path arguments are read. Of dsh's, that leaves web_*,
# stagehand_*, *_mcp_resource*, terminal_send, and send_message and report, whose names other clients' tools share.
# They are changed as well if the tool's name holds one of these words.
changing_words: [write, edit, create, delete, remove, move, rename, patch, update, replace, append, save, copy, download]
# So are these arguments, in any such tool.
output_arguments: [output_path, out_dir, output_dir]

# What clients do to a path before they open it; src/engine/tool-paths.ts has each step. All expand `~`, or take it as
# a name, and drop `NAME/..` without looking at NAME.
path_handling:
  claude-code: [trim]
  gemini: [drop_at_and_slashes, file_url, percent_decode, percent_decode, find_by_name]
  qwen: [trim, unescape]
  pi: [plain_spaces, drop_at, file_url, screenshot_names]

# The one argument that says where each client's search looks, and the one that says in which files. A client passes
# over any other, so no other may narrow what is judged.
search_arguments:
  claude-code: [path, glob]
  copilot: [paths, glob]
  dsh: [path, include]
  gemini: [dir_path, include_pattern]
  opencode: [path, include]
  pi: [path, glob]
  qwen: [path, glob]

# What clients save in the temporary folder and tell the model to read. The names are random, and no tool or command
# can list that folder, so a conversation knows only its own.
saved_outputs:
  [dsh-spill-*/session-*/*, dsh-subprocess-*/*.log, pi-bash-*.log, pi-codemode-*, pi-mcp-*, pi-clipboard-*,
   "*-copilot-tool-output-*.txt"]
# Folders that clients make in /tmp for the model's scratch files.
scratch_folders: [opencode]
