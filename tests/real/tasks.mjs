// Takes one step of a task with the official TypeScript client, on a connection of its own.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";

const { server, step, subject } = JSON.parse(process.argv.at(-1));
const tasks = new TasksClientExtension();
const client = new Client({ name: "test", version: "1" }, { extensions: [tasks], versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(server)));

const steps = {
  start: async () => (await tasks.callTool({ name: subject, arguments: {} })).task,
  get: () => tasks.get(subject),
  wait: () => tasks.waitFor(subject, { pollIntervalMs: 50 }),
  cancel: () => tasks.cancel(subject),
};
console.log(JSON.stringify((await steps[step]()) ?? null));
await client.close();
