# The calls that open files in inline code, and what each does to the path that it is handed.
python:
  comment: '#'
  calls:
    open: open
    Path PosixPath: path
    load_dotenv dotenv_values read_csv read_json loadtxt load_cert_chain config.read: read
    fileinput.input linecache.getline linecache.getlines read_table genfromtxt run_path: read
    listdir scandir os.walk os.stat chdir glob.glob: name
    os.remove unlink rmtree rmdir removedirs: remove
    os.truncate os.chmod os.chown makedirs os.mkdir: write
    os.rename os.replace shutil.move: move
    shutil.copy copy2 copyfile copytree os.link os.symlink: copy
  methods:
    open: open
    read_text read_bytes: read
    write_text write_bytes touch chmod mkdir: write
    unlink rmdir rename replace: remove
    iterdir glob rglob stat: name

javascript:
  comment: //
  calls:
    open openSync: open
    readFile readFileSync createReadStream readTextFile readTextFileSync Bun.file loadEnvFile: read
    require import: module
    writeFile writeFileSync appendFile appendFileSync createWriteStream writeTextFile writeTextFileSync: write
    truncate truncateSync chmod chmodSync mkdir mkdirSync Bun.write: write
    readdir readdirSync opendir opendirSync statSync: name
    rm rmSync rmdir rmdirSync unlink unlinkSync: remove
    rename renameSync: move
    copyFile copyFileSync cp cpSync linkSync symlinkSync: copy

perl:
  comment: (?<![$\w])#
  calls:
    open sysopen: open
    read_file slurp: read
    opendir: name
    unlink rmdir rmtree: remove
    rename: move

ruby:
  comment: '#'
  calls:
    open File.new: open
    File.read IO.read binread readlines foreach load_file: read
    File.write IO.write binwrite: write
    Dir.entries Dir.children: name
    File.delete unlink rm_rf rm_r rm_f: remove
    File.rename FileUtils.mv: move
    FileUtils.cp: copy

php:
  comment: //|#
  calls:
    fopen: open
    file_get_contents readfile file parse_ini_file include include_once require require_once highlight_file: read
    file_put_contents: write
    scandir opendir: name
    unlink rmdir: remove
    rename: move
    copy: copy

lua:
  comment: --
  calls:
    io.open: open
    io.lines dofile: read
    os.remove: remove
