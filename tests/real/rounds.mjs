// Approves a call by hand with the official TypeScript client: with altered state, rightly, and once more.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const { server, name, args, otherArgs } = JSON.parse(process.argv.at(-1));
const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
);
await client.connect(new StreamableHTTPClientTransport(new URL(server)));

const call = (more) => client.callTool({ name, arguments: args, ...more }, { allowInputRequired: true });
const { inputRequests, requestState } = await call();
const inputResponses = Object.fromEntries(Object.keys(inputRequests).map((key) => [key, { action: "accept" }]));
const approve = (more) =>
  call({ inputResponses, requestState, ...more }).then(
    (result) => result.structuredContent ?? result.resultType,
    (error) => error.code,
  );
console.log(
  JSON.stringify({
    withoutState: await approve({ requestState: undefined }),
    altered: await approve({ requestState: [...requestState].reverse().join("") }),
    otherArguments: await approve({ arguments: otherArgs }),
    right: await approve(),
    replayed: await approve(),
  }),
);
await client.close();
