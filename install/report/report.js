// The script of `agint-guard log report`. Text from the log only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const { made, isIntact, proof, omitted, rows } = JSON.parse(byId('data').textContent);
const form = byId('filters');

const KINDS = { allow: 'Allowed', ask: 'Asked', deny: 'Denied', other: 'Other' };
const PAGE = 200;
const MOST_BARS = 72;
const UNITS = { second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000 };
const STEPS = Object.entries({ second: [1, 5, 15], minute: [1, 5, 15], hour: [1, 3, 6], day: [1, 7, 30, 365] }).flatMap(
  ([unit, counts]) =>
    counts.map((count) => ({ length: count * UNITS[unit], name: count > 1 ? `${count} ${unit}s` : unit })),
);

const number = (count) => count.toLocaleString('en');
const clock = (time) => new Date(time).toISOString().slice(0, 19).replace('T', ' ');
const times = rows.map((row) => Date.parse(row.time)).sort((a, b) => a - b);
const [first, last] = [times[0], times.at(-1)];
const step = STEPS.find(({ length }) => (last - first) / length < MOST_BARS) ?? STEPS.at(-1);
const barOf = (time) => Math.floor(new Date(time) / step.length);

let chosenBar;
let unlisted = [];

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

function render() {
  const { text, rule, session, shadow, verdict } = Object.fromEntries(new FormData(form));
  const found = rows.filter(
    (row) =>
      row.text.toLowerCase().includes(text.toLowerCase()) &&
      (!rule || row.rules.some(({ id }) => id === rule)) &&
      (!session || row.session === session) &&
      (!shadow || row.shadow),
  );
  const hasVerdict = (row) => verdict === 'all' || row.kind === verdict;
  const inPeriod = found.filter((row) => chosenBar === undefined || barOf(row.time) === chosenBar);
  for (const total of byId('verdicts').querySelectorAll('b')) {
    const kind = total.parentElement.className;
    total.textContent = number(inPeriod.filter((row) => kind === 'all' || row.kind === kind).length);
  }
  renderTimeline(found.filter(hasVerdict));
  unlisted = inPeriod.filter(hasVerdict).reverse();
  renderRules(unlisted);
  const period = chosenBar === undefined ? '' : ` in the ${step.name} from ${clock(chosenBar * step.length)}`;
  byId('count').textContent = `${number(unlisted.length)} of ${number(rows.length)}${period}, newest first`;
  byId('rows').replaceChildren(unlisted.length > 0 ? '' : element('p', { className: 'quiet' }, 'No record matches.'));
  listMore();
}

function renderTimeline(shown) {
  if (rows.length === 0) return;
  const bars = grouped(shown, (row) => barOf(row.time));
  const tallest = Math.max(...[...bars.values()].map((members) => members.length));
  const numbers = Array.from({ length: barOf(last) - barOf(first) + 1 }, (_, index) => barOf(first) + index);
  byId('timeline').replaceChildren(...numbers.map((bar) => barButton(bar, bars.get(bar) ?? [], tallest)));
}

function barButton(bar, members, tallest) {
  const kinds = grouped(members, (row) => row.kind);
  const present = Object.keys(KINDS).filter((kind) => kinds.has(kind));
  const title = `${clock(bar * step.length)}: ${present.map((kind) => `${kinds.get(kind).length} ${kind}`).join(', ')}`;
  const button = element('button', { className: 'bar', title, disabled: members.length === 0 });
  button.ariaPressed = String(bar === chosenBar);
  button.onclick = () => {
    chosenBar = bar === chosenBar ? undefined : bar;
    render();
  };
  for (const kind of present) {
    const part = button.appendChild(element('span', { className: kind }));
    part.style.height = `${(100 * kinds.get(kind).length) / tallest}%`;
  }
  return button;
}

function renderRules(shown) {
  const matches = shown.flatMap((row) => row.rules);
  const ranked = [...grouped(matches, ({ id }) => id)].sort(([, a], [, b]) => b.length - a.length);
  const tallies = ranked.map(([id, { length, 0: rule }]) => {
    const onclick = () => {
      form.elements.rule.value = form.elements.rule.value === id ? '' : id;
      render();
    };
    const count = element('b', {}, `${number(length)} ${rule.action}`);
    return element('button', { className: `tally ${rule.action}`, onclick }, element('code', {}, id), count);
  });
  byId('rules').replaceChildren(...tallies);
  if (tallies.length === 0) byId('rules').append(element('p', { className: 'quiet' }, 'No rule matched.'));
}

function listMore() {
  byId('rows').append(...unlisted.splice(0, PAGE).map(rowElement));
  byId('more').hidden = unlisted.length === 0;
}

function rowElement(row) {
  const notes = [
    ...row.rules.map(({ id, action }) => element('b', { className: action }, id)),
    row.shadow && element('b', { className: 'other' }, row.shadow),
    row.outcome && element('span', {}, row.outcome),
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
  const body = [element('pre', {}, ...marked(row)), ...row.rules.map(explanation), element('dl', {}, ...fields)];
  return element('details', { className: row.kind }, summary, element('div', { className: 'body' }, ...body));
}

/** The command, with the words that the deciding rule objected to marked. */
function marked({ text, rules }) {
  const words = rules[0]?.evidence[0]?.words;
  if (!words) return [text];
  return text.split(words).flatMap((part, index) => [index > 0 && element('mark', {}, words), part]);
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

for (const [kind, name] of Object.entries({ all: 'All', ...KINDS })) {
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
byId('shadow').hidden = !rows.some((row) => row.shadow);
Object.assign(byId('proof'), { textContent: proof, className: isIntact ? 'allow' : 'deny' });
byId('period').textContent = [
  rows.length > 0 ? `${clock(first)} to ${clock(last)} UTC.` : 'The log has no records.',
  `Report made ${clock(made)}.`,
  omitted > 0 ? `Earlier records left out: ${number(omitted)}.` : '',
].join(' ');
if (rows.length > 0) {
  byId('scale').textContent = `a bar for each ${step.name}; choose one to see its records`;
  byId('axis').append(element('span', {}, clock(first)), element('span', {}, clock(last)));
}

byId('more').onclick = listMore;
form.oninput = render;
form.onsubmit = (event) => event.preventDefault();
form.onreset = () => {
  chosenBar = undefined;
  setTimeout(render); // the fields are cleared only after this event
};
render();
