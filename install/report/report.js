// The script of `agint-guard log report`. Text from the log only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const { about, rows } = JSON.parse(byId('data').textContent);
const form = byId('filters');

const KINDS = ['allow', 'ask', 'deny', 'other'];
const TILES = { all: 'All', allow: 'Allowed', ask: 'Asked', deny: 'Denied', failed: 'Failed', other: 'Other' };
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
const isOf = (tile, row) => tile === 'all' || (tile === 'failed' ? row.failed : row.kind === tile);

for (const row of rows) {
  row.at = Date.parse(row.time);
  const quoting = row.fields.filter(([label]) =>
    ['in full', 'arguments', 'started by', 'belongs to', 'approval'].includes(label),
  );
  row.searched = [row.id, row.text, ...[...quoting, ...row.events].map(([, text]) => text)].join('\n').toLowerCase();
}
const times = rows.map((row) => row.at).sort((a, b) => a - b);
const [first, last] = [times[0], times.at(-1)];

let unlisted = [];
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

function render() {
  const { text, rule, session, workspace, shadow, verdict, from, to } = Object.fromEntries(new FormData(form));
  const period = { start: from ? Date.parse(`${from}Z`) : -Infinity, end: to ? Date.parse(`${to}Z`) + 1000 : Infinity };
  const wanted = text.toLowerCase();
  const found = rows.filter(
    (row) =>
      row.searched.includes(wanted) &&
      (!rule || row.rules.some(({ id }) => id === rule)) &&
      (!session || row.session === session) &&
      (!workspace || row.workspace === workspace) &&
      (!shadow || row.shadow),
  );
  const inPeriod = found.filter(({ at }) => at >= period.start && at < period.end);
  for (const total of byId('verdicts').querySelectorAll('b')) {
    total.textContent = number(inPeriod.filter((row) => isOf(total.parentElement.className, row)).length);
  }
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
  button.onclick = () => choose(isChosen ? { from: '', to: '' } : { from: local(start), to: local(end - 1) });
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
  const notes = [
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
    row.approve && element('p', { className: 'approve' }, 'To let it through once: ', element('code', {}, row.approve)),
    events.length > 0 && element('ul', { className: 'events' }, ...events),
    ...row.rules.map(explanation),
    element('dl', {}, ...fields),
  ];
  return element('details', { className: row.kind }, summary, element('div', { className: 'body' }, ...body));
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

for (const [kind, name] of Object.entries(TILES)) {
  const radio = element('input', { type: 'radio', name: 'verdict', value: kind, defaultChecked: kind === 'all' });
  byId('verdicts').append(element('label', { className: kind }, radio, element('b', { className: 'total' }), name));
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
byId('filtered').hidden = !about.filters;
byId('filtered').append(
  'This report is filtered. It holds only the records chosen by ',
  element('code', {}, about.filters),
);
byId('period').textContent = [
  rows.length > 0
    ? `${clock(first)} to ${clock(last)} UTC.`
    : about.filters
      ? 'No record was chosen.'
      : 'The log has no records.',
  `Report made ${clock(about.made)}.`,
  about.omitted > 0 ? `Earlier records left out: ${number(about.omitted)}.` : '',
].join(' ');
if (rows.length > 0) byId('axis').append(element('span', {}, clock(first)), element('span', {}, clock(last)));

byId('more').onclick = () => listMore()[0].firstChild.focus();
byId('clear').onclick = () => {
  form.reset();
  changed();
};
form.oninput = ({ target }) => changed(target.matches('[type=search], [type=datetime-local]') && target.name);
form.onsubmit = (event) => event.preventDefault();
addEventListener('popstate', restore);
addEventListener('pageshow', ({ persisted }) => persisted && restore());
addEventListener('resize', () => keepingFocus(drawTimeline));
restore();
