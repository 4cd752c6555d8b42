// Keeps @anthropic-ai/sandbox-runtime's proxy up for one command, which srt.py runs itself.
// The first line of input is the request. The answer is the commands as the engine wraps them, and then
// each refused connection, a line of JSON each. It ends when its input does.
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

const say = (value) => console.log(JSON.stringify(value));
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const { library, settings, anyName, shell, commands } = JSON.parse((await lines.next()).value);
let manager;
try {
  manager = (await import(pathToFileURL(library))).SandboxManager;
  // The engine keeps names from leading to this machine, and not addresses, so `*` is only for names.
  await manager.initialize(settings, async ({ host, port }) =>
    anyName.some((each) => ['', String(port)].includes(each)) && /\.(?!localhost\.?$)[a-z][a-z0-9-]*\.?$/i.test(host));
  const wrapped = [];
  for (const command of commands) wrapped.push(await manager.wrapWithSandbox(command, shell));
  say({ wrapped });
  const refused = new Set();
  manager.getSandboxViolationStore().subscribe((violations) => {
    const target = violations.at(-1)?.line.match(/^deny network-outbound (\S{1,260}) /)?.[1];
    if (target && refused.size < 20 && !refused.has(target)) {
      refused.add(target);
      say(target);
    }
  });
  await lines.next();
} catch (error) {
  say({ error: error.message });
}
await manager?.reset();
process.exit();
