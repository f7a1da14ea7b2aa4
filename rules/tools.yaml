# What an agent's other tools do with their arguments. Names are compared in lower case and without `_` or `-`.
# An MCP tool's prefix (mcp__server__) is dropped for the look-up.

# These run bash: the argument that holds the command, and the one that holds its directory.
shell:
  names: [bash, shell, run_shell_command, exec_command, shell_command, local_shell, monitor, execute_command,
          run_command]
  command: [command, cmd]
  directory: [workdir, dir_path, directory, cwd]

# The arguments that hold paths, in any tool.
path_arguments:
  [path, paths, file, files, file_path, file_paths, filename, absolute_path, notebook_path, dir_path, directory,
   source, destination, old_path, new_path, target_file, target_directory, relative_path]

# The arguments of an outside call that are sent together with their names.
credential_arguments: [passwd, password, token, access_token, auth_token, api_key, secret, client_secret, authorization]

# access:    what happens to the path arguments
# only_if:   the entry applies when these arguments have these values
# globs:     arguments that select files beneath the path
# patch:     arguments that hold a patch, whose headers name the files
# memory_id: the argument that names a record of agint.memory
tools:
  - names: [read, read_file, read_image, read_text_file, read_media_file, read_multiple_files, notebook_read, view_image]
    access: [read]
  - names: [read_many_files]
    access: [read]
    globs: [include]
  - names: [grep, grep_search, search_file_content]
    access: [read]
    globs: [glob, include, include_pattern]
  - names: [glob]
    access: [name]
    globs: [pattern]
  - names: [ls, list, list_directory, directory_tree, search_files, get_file_info]
    access: [name]
  - names: [write, write_file, create_directory]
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
  # These stay on the machine and touch no file.
  - names: [todo_write, todo_read, write_todos, update_plan, exit_plan_mode, ask_user_question, task, agent, skill,
            job_output, job_kill, job_list, bash_output, kill_shell, memory_read, memory_search, tool_search, subagent]

# Any other tool is an outside call: all its text is sent, and its path arguments are read.
# They are changed as well if the tool's name holds one of these words.
changing_words: [write, edit, create, delete, remove, move, rename, patch, update, replace, append, save, copy]
