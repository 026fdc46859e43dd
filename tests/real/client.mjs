// Makes the calls of a job with an official TypeScript client, and prints what came back.
const job = JSON.parse(process.argv.at(-1));
const isV1 = job.client === "sdk";
const from = (v1, v2) => import(isV1 ? `@modelcontextprotocol/sdk/client/${v1}.js` : `@modelcontextprotocol/client${v2}`);
const { Client } = await from("index", "");
const { StreamableHTTPClientTransport } = await from("streamableHttp", "");
const { StdioClientTransport } = await from("stdio", "/stdio");

const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: job.answers ? { elicitation: { form: {} } } : {},
    ...(job.era === "2026-07-28" && { versionNegotiation: { mode: "auto" } }),
  },
);
const questions = [];
if (job.answers) {
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    questions.push(params.message);
    return { action: job.answers.shift() };
  });
}
await client.connect(
  typeof job.server === "string"
    ? new StreamableHTTPClientTransport(new URL(job.server))
    : new StdioClientTransport({ ...job.server, stderr: "ignore" }),
);

const { tools } = await client.listTools();
const results = [];
const progress = [];
for (const [name, args] of job.calls) {
  const options = { onprogress: (update) => progress.push(update.progress), ...job.options };
  const result = client.callTool({ name, arguments: args }, ...(isV1 ? [undefined, options] : [options]));
  results.push(await result.catch(({ code, message }) => ({ error: { code, message } })));
}
const era = client.getNegotiatedProtocolVersion?.() ?? job.era;
console.log(JSON.stringify({ era, tools: tools.map((tool) => tool.name), results, progress, questions }));
await client.close();
