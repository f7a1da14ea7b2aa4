// A model on loopback that makes scripted tool calls, one a turn, in each client's wire protocol.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const typed = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`;
const plain = (data) => `data: ${JSON.stringify(data)}\n\n`;
const textOf = (content) => (typeof content === 'string' ? content : JSON.stringify(content));

/** For each protocol: the tool results that a request carries, and the events of a call or of a last word. */
const PROTOCOLS = [
  {
    path: /chat\/completions/,
    results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
    events(call, id) {
      const chunk = (delta, finish_reason, usage) =>
        plain({ id, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }], usage });
      const called = call && { name: call.tool, arguments: JSON.stringify(call.input) };
      const delta = call ? { tool_calls: [{ index: 0, id, type: 'function', function: called }] } : { content: 'done' };
      return [
        chunk({ role: 'assistant', ...delta }, null),
        chunk({}, call ? 'tool_calls' : 'stop', { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 }),
        'data: [DONE]\n\n',
      ];
    },
  },
  {
    path: /\/messages(?:\?|$)/,
    results: ({ messages }) =>
      messages
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === 'tool_result')
        .map(({ content }) => content),
    events(call, id) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const block = call ? { type: 'tool_use', id, name: call.tool, input: {} } : { type: 'text', text: '' };
      const delta = call
        ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
        : { type: 'text_delta', text: 'done' };
      return [
        typed('message_start', { message: { id, type: 'message', role: 'assistant', model: 'm', content: [], usage } }),
        typed('content_block_start', { index: 0, content_block: block }),
        typed('content_block_delta', { index: 0, delta }),
        typed('content_block_stop', { index: 0 }),
        typed('message_delta', { delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage }),
        typed('message_stop'),
      ];
    },
  },
  {
    path: /\/responses/,
    results: ({ input }) => input.filter(({ type }) => type?.endsWith('_call_output')).map(({ output }) => output),
    events(call, id) {
      let item = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] };
      if (typeof call?.input === 'string') {
        item = { type: 'custom_tool_call', call_id: id, name: call.tool, input: call.input };
      } else if (call) {
        const { tool: name, namespace } = call;
        item = { type: 'function_call', call_id: id, name, namespace, arguments: JSON.stringify(call.input) };
      }
      return [
        typed('response.created', { response: { id } }),
        typed('response.output_item.done', { item }),
        typed('response.completed', { response: { id } }),
      ];
    },
  },
  {
    path: /streamGenerateContent/,
    results: ({ contents }) =>
      contents.flatMap(({ parts }) => parts).flatMap(({ functionResponse }) => functionResponse?.response ?? []),
    events(call) {
      const part = call ? { functionCall: { name: call.tool, args: call.input } } : { text: 'done' };
      return [plain({ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] })];
    },
  },
];

/** Serves `calls`, each `{tool, input}`. `results` fills with what the model was told of each, `tools` with the offer. */
export async function startMockModel(calls) {
  const model = { results: [], tools: [] };
  const server = createServer(async (request, response) => {
    const protocol = request.method === 'POST' && PROTOCOLS.find(({ path }) => path.test(request.url));
    if (!protocol) return response.writeHead(404).end('{}');
    const body = await json(request);
    let call;
    // A request that offers no tools is a side errand, such as a title.
    if (body.tools?.length > 0) {
      model.tools = body.tools;
      model.results = protocol.results(body).map(textOf);
      call = calls[model.results.length];
      if (typeof call === 'function') call = call(model.results);
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(protocol.events(call, `call_${model.results.length}`).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  });
}
