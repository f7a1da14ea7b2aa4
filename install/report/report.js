// The script of `agint-guard log report`. Text from the log only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const { about, rows } = JSON.parse(byId('data').textContent);
const form = byId('filters');

const KINDS = ['allow', 'ask', 'deny', 'other'];
/** Each has its name and its colour. All but the first two are counts of `log summary`. */
const TILES = {
  all: ['All', 'all'],
  open: ['Open asks', 'ask'],
  allow: ['Allowed', 'allow'],
  ask: ['Asked', 'ask'],
  deny: ['Denied', 'deny'],
  ran: ['Commands ran', 'all'],
  failed: ['Failed', 'failed'],
  connected: ['Connections made', 'allow'],
  refused: ['Connections refused', 'deny'],
  held: ['Files held back', 'other'],
};
const PAGE = 200;
const MOST_MARKS = 100;
const UNITS = { second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000 };
const COUNTS = {
  second: [1, 5, 15, 30],
  minute: [1, 2, 5, 15, 30],
  hour: [1, 2, 3, 6, 12],
  day: [1, 2, 7, 14, 30, 90, 365, 3650],
};
const STEPS = Object.entries(COUNTS).flatMap(([unit, counts]) =>
  counts.map((count) => ({ length: count * UNITS[unit], name: count > 1 ? `${count} ${unit}s` : unit })),
);

const number = (count) => count.toLocaleString('en');
const local = (time) => new Date(time).toISOString().slice(0, 19);
const clock = (time) => local(time).replace('T', ' ');
const shareOf = (tile, row) => (tile === 'all' ? 1 : tile === 'held' ? row.held.length : (row.counts[tile] ?? 0));
const isOf = (tile, row) => shareOf(tile, row) > 0;
const totalOf = (tile, shown) =>
  tile === 'held'
    ? new Set(shown.flatMap((row) => row.held)).size
    : shown.reduce((sum, row) => sum + shareOf(tile, row), 0);

/** These say where a command ran, so a file's name in them would match every command there. */
const NOT_SEARCHED = ['directory', 'profile', 'account', 'boundary', 'programs', 'workspace', 'record'];

for (const row of rows) {
  row.at = Date.parse(row.time);
  const fields = row.fields.filter(([label]) => !NOT_SEARCHED.includes(label));
  row.searched = [
    ...[row.id, row.text, ...row.ids],
    ...[...fields, ...row.notes, ...row.events].map(([, text]) => text),
    ...row.rules.flatMap(({ id, code, evidence }) => [id, code, ...evidence.map(({ resolved }) => resolved)]),
  ]
    .join('\n')
    .toLowerCase();
}
const times = rows.map((row) => row.at).sort((a, b) => a - b);
const [first, last] = [times[0], times.at(-1)];

let unlisted = [];
let wanted = '';
let drawTimeline = () => {};

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The filters live in the address, so that Back, Forward and a reload keep the controls and the list in step. */
function restore() {
  form.reset();
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const control = form.elements.namedItem(name);
    if (control?.type === 'checkbox') control.checked = true;
    else if (control) control.value = value;
  }
  render();
}

/** A run of keystrokes in one field is one step back. */
function changed(typedIn) {
  const chosen = [...new FormData(form)].filter(([name, value]) => value && !(name === 'verdict' && value === 'all'));
  const method = typedIn && history.state?.typedIn === typedIn ? 'replaceState' : 'pushState';
  history[method]({ typedIn }, '', `#${new URLSearchParams(chosen)}`);
  render();
}

function choose(values) {
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  changed();
}

/** The changed files that the search finds, each with its kind. One that starts with / is looked for by its whole path. */
function filesFound({ files, workspace }) {
  if (!wanted || !files) return [];
  const whole = (path) => (wanted.startsWith('/') && !path.startsWith('/') ? `${workspace}/${path}` : path);
  const isFound = (path) => `${whole(path)}/`.toLowerCase().includes(wanted);
  return files.lists.flatMap(([kind, paths]) => paths.filter(isFound).map((path) => `${kind} ${path}`));
}

/** The day, hour, minute or second that a field names, in UTC. Undefined if it is empty, and null if it is no time. */
function spanOf(typed) {
  if (!typed.trim()) return undefined;
  const [, day, ...parts] = /^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d?)(?::(\d\d)(?::(\d\d))?)?)?Z?$/i.exec(typed.trim()) ?? [];
  const full = `${day}T${parts.map((part = '0') => part.padStart(2, '0')).join(':')}`;
  const start = Date.parse(`${full}Z`);
  // Date would take 31 February for a day in March.
  if (Number.isNaN(start) || local(start) !== full) return null;
  return { start, end: start + [UNITS.day, UNITS.hour, UNITS.minute, UNITS.second][parts.filter(Boolean).length] };
}

function periodOf(fields) {
  const [from, to] = fields.map(({ value }) => spanOf(value));
  const wrong = fields.filter(({ value }) => spanOf(value) === null);
  for (const field of fields) field.ariaInvalid = String(wrong.includes(field));
  byId('mistake').textContent = wrong[0]
    ? `"${wrong[0].value}" does not filter: give a day such as 2025-01-31, and perhaps a time such as 09:30.`
    : '';
  return { start: from?.start ?? -Infinity, end: to?.end ?? Infinity };
}

function render() {
  const { text, rule, session, workspace, shadow, verdict = 'all' } = Object.fromEntries(new FormData(form));
  const period = periodOf([form.elements.from, form.elements.to]);
  wanted = text
    .trim()
    .toLowerCase()
    .replace(/^\.\/(?=.)/, '');
  const isFound = (row) => row.searched.includes(wanted) || filesFound(row).length > 0;
  const searched = rows.filter(
    (row) =>
      (!rule || row.rules.some(({ id }) => id === rule)) &&
      (!session || row.session === session) &&
      (!workspace || row.workspace === workspace) &&
      (!shadow || row.shadow),
  );
  const found = searched.filter(isFound);
  const isInPeriod = ({ at }) => at >= period.start && at < period.end;
  const inPeriod = found.filter(isInPeriod);
  for (const radio of form.elements.verdict) radio.nextSibling.textContent = number(totalOf(radio.value, inPeriod));
  const cut = searched.filter((row) => row.files?.cut && isInPeriod(row) && !isFound(row)).length;
  byId('unnamed').textContent =
    cut > 0
      ? `${number(cut)} other ${cut === 1 ? 'command' : 'commands'} changed more files than the log names. To look there too: agint-guard changes --since ${local(first).slice(0, 10)} --path FILE`
      : '';
  unlisted = inPeriod.filter((row) => isOf(verdict, row)).reverse();

  const charted = found.filter((row) => isOf(verdict, row));
  drawTimeline = () => renderTimeline(charted, period);
  keepingFocus(() => {
    drawTimeline();
    renderRules(unlisted, rule);
  });

  byId('count').textContent = `${number(unlisted.length)} of ${number(rows.length)}, newest first`;
  byId('rows').replaceChildren(unlisted.length > 0 ? '' : element('p', { className: 'quiet' }, 'No record matches.'));
  listMore();
}

/** Bars and tallies are made anew, so the one that had the focus is found again by its name. */
function keepingFocus(draw) {
  const focused = document.activeElement?.name;
  draw();
  if (!focused || document.activeElement !== document.body) return;
  (document.getElementsByName(focused)[0] ?? byId('history')).focus();
}

/** As many bars as fit: wide enough for a finger on a small screen, and for a pointer elsewhere. */
function fittingStep() {
  const most = byId('timeline').clientWidth / (matchMedia('(max-width: 760px), (pointer: coarse)').matches ? 26 : 14);
  return STEPS.find(({ length }) => Math.floor(last / length) - Math.floor(first / length) + 1 <= most) ?? STEPS.at(-1);
}

function renderTimeline(shown, period) {
  if (rows.length === 0) return;
  const { length, name } = fittingStep();
  const startOf = (time) => Math.floor(time / length) * length;
  const bars = grouped(shown, (row) => startOf(row.at));
  const tallest = Math.max(...[...bars.values()].map((members) => members.length));
  const starts = Array.from(
    { length: (startOf(last) - startOf(first)) / length + 1 },
    (_, index) => startOf(first) + index * length,
  );
  const buttons = starts.map((start) =>
    barButton({ start, end: start + length }, bars.get(start) ?? [], tallest, period),
  );
  byId('timeline').replaceChildren(...buttons);
  byId('scale').textContent = `a bar for each ${name}; choose one to see its records`;
}

function barButton({ start, end }, members, tallest, period) {
  const kinds = grouped(members, (row) => row.kind);
  const present = KINDS.filter((kind) => kinds.has(kind));
  const title = `${clock(start)}: ${present.map((kind) => `${kinds.get(kind).length} ${kind}`).join(', ')}`;
  const button = element('button', { className: 'bar', name: `bar ${start}`, title, disabled: members.length === 0 });
  const isChosen = start === period.start && end === period.end;
  button.ariaPressed = String(isChosen);
  button.classList.toggle('outside', end <= period.start || start >= period.end);
  button.onclick = () => choose(isChosen ? { from: '', to: '' } : { from: clock(start), to: clock(end - 1) });
  for (const kind of present) {
    const part = button.appendChild(element('span', { className: kind }));
    part.style.height = `${(100 * kinds.get(kind).length) / tallest}%`;
  }
  return button;
}

function renderRules(shown, chosen) {
  const matches = shown.flatMap((row) => row.rules);
  const ranked = [...grouped(matches, ({ id }) => id)].sort(([, a], [, b]) => b.length - a.length);
  const tallies = ranked.map(([id, { length, 0: rule }]) => {
    const onclick = () => choose({ rule: id === chosen ? '' : id });
    const count = element('b', {}, `${number(length)} ${rule.action}`);
    return element(
      'button',
      { className: `tally ${rule.action}`, name: `rule ${id}`, ariaPressed: String(id === chosen), onclick },
      element('code', {}, id),
      count,
    );
  });
  byId('rules').replaceChildren(...tallies);
  if (tallies.length === 0) byId('rules').append(element('p', { className: 'quiet' }, 'No rule matched.'));
}

function listMore() {
  const added = unlisted.splice(0, PAGE).map(rowElement);
  byId('rows').append(...added);
  byId('more').hidden = unlisted.length === 0;
  return added;
}

function rowElement(row) {
  const files = filesFound(row);
  const notes = [
    files.length > 0 && element('mark', {}, files[0], files.length > 1 && ` and ${number(files.length - 1)} more`),
    ...row.rules.map(({ id, action }) => element('b', { className: action }, id)),
    ...row.notes.map(([className, text]) => element('b', { className }, text)),
  ];
  const summary = element(
    'summary',
    {},
    element('time', { dateTime: row.time }, clock(row.time)),
    element('span', { className: 'badge' }, row.label),
    element('code', {}, row.text.slice(0, 300).replaceAll('\n', ' ↵ ')),
    element('span', { className: 'notes' }, ...notes),
  );
  const fields = row.fields.flatMap(([label, value]) => [element('dt', {}, label), element('dd', {}, value)]);
  const events = row.events.map(([className, text]) => element('li', { className }, text));
  const body = [
    element('pre', {}, ...marked(row)),
    events.length > 0 && element('ul', { className: 'events' }, ...events),
    ...row.rules.map(explanation),
    row.files && fileLists(row.files),
    ...row.actions.map(actionElement),
    element('dl', {}, ...fields),
  ];
  return element('details', { className: row.kind }, summary, element('div', { className: 'body' }, ...body));
}

function fileLists({ lists, cut }) {
  const columns = lists.map(([kind, paths]) =>
    element('div', { className: kind }, element('h3', {}, kind), element('pre', {}, paths.join('\n'))),
  );
  return element('div', { className: 'files' }, ...columns, cut && element('p', { className: 'quiet' }, cut));
}

function actionElement([purpose, command]) {
  const code = element('code', {}, command);
  const button = element('button', { type: 'button', ariaLabel: `Copy: ${purpose}` }, 'Copy');
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    // A page that is served over plain HTTP has no clipboard, so the text is at least selected.
    const copying = navigator.clipboard?.writeText(command) ?? Promise.reject();
    copying.then(
      () => button.replaceChildren('Copied'),
      () => button.replaceChildren('Press Ctrl-C'),
    );
  };
  return element('p', { className: 'action' }, element('span', { className: 'quiet' }, purpose), code, button);
}

/** The command, with the words that the deciding rule objected to marked. */
function marked({ text, rules }) {
  const words = rules[0]?.evidence[0]?.words;
  if (!words) return [text];
  const parts = text.split(words, MOST_MARKS);
  const rest = text.slice(parts.join(words).length);
  return [...parts.flatMap((part, index) => [index > 0 && element('mark', {}, words), part]), rest];
}

function explanation({ id, code, action, reason, advice, evidence }) {
  return element(
    'div',
    { className: `why ${action}` },
    element('p', {}, element('b', {}, reason), element('span', { className: 'quiet' }, ` ${id} (${code})`)),
    ...evidence.map(({ words, resolved }) => element('p', {}, element('code', {}, words), `: ${resolved}`)),
    element('p', {}, `${action === 'advisory' ? '' : 'Instead: '}${advice}`),
  );
}

function addOptions(select, values) {
  for (const value of [...new Set(values)].filter(Boolean).sort()) select.add(new Option(value, value));
  select.hidden = select.length === 1;
}

for (const [kind, [name, className]] of Object.entries(TILES)) {
  const radio = element('input', { type: 'radio', name: 'verdict', value: kind, defaultChecked: kind === 'all' });
  byId('verdicts').append(element('label', { className }, radio, element('b', { className: 'total' }), name));
}
addOptions(
  form.elements.rule,
  rows.flatMap((row) => row.rules.map(({ id }) => id)),
);
addOptions(
  form.elements.session,
  rows.map((row) => row.session),
);
addOptions(
  form.elements.workspace,
  rows.map((row) => row.workspace),
);
byId('shadow').hidden = !rows.some((row) => row.shadow);
byId('proof').className = about.proof.status;
byId('proof').append(...about.proof.lines.map((line) => element('p', {}, line)));
byId('days').append(...[...new Set(times.map((time) => local(time).slice(0, 10)))].map((day) => new Option(day)));
byId('filtered').hidden = about.limits.length === 0;
byId('filtered').append(...about.limits.map((limit) => element('p', {}, limit)));
const emptiness = about.limits.length > 0 ? 'No record was chosen.' : 'The log has no records.';
byId('period').textContent =
  `${rows.length > 0 ? `${clock(first)} to ${clock(last)} UTC.` : emptiness} Report made ${clock(about.made)}.`;
if (rows.length > 0) byId('axis').append(element('span', {}, clock(first)), element('span', {}, clock(last)));

byId('more').onclick = () => listMore()[0].firstChild.focus();
byId('clear').onclick = () => {
  form.reset();
  changed();
};
form.oninput = ({ target }) => changed(target.matches('[type=search], .time') && target.name);
form.onsubmit = (event) => event.preventDefault();
addEventListener('popstate', restore);
addEventListener('pageshow', ({ persisted }) => persisted && restore());
addEventListener('resize', () => keepingFocus(drawTimeline));
restore();
