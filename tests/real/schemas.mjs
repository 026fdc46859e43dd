// Prints the published JSON Schemas. The conformance suite exports none, but its bundle holds each as a literal.
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import * as tasks from "@modelcontextprotocol/core/ext/tasks";
import { z } from "zod";

const bundle = readFileSync("node_modules/@modelcontextprotocol/conformance/dist/index.js", "utf8");
const [, first] = bundle.match(/=\{"2025-03-26":(\w+),"2025-06-18":\w+,"2025-11-25":\w+,\[\w+\]:\w+\}/);
const table = bundle.search(/const \w+=\{"2025-03-26":\w+,"2025-06-18":/);
const literals = bundle.slice(bundle.lastIndexOf(`${first}={$schema:`, table), table);
const declared = {};
runInNewContext(`var ${literals}`, declared);
const revisions = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const schemas = Object.fromEntries(Object.values(declared).map((schema, index) => [revisions[index], schema]));

// These copies want whole numbers in a form's bounds and default, which the specification has since corrected.
for (const { NumberSchema } of [schemas["2025-06-18"].definitions, schemas["2025-11-25"].$defs]) {
  for (const member of Object.values(NumberSchema.properties)) {
    if (member.type === "integer") member.type = "number";
  }
}

// The tasks extension is not among them, so its results are taken from the official SDK.
const results = ["CreateTaskResult", "GetTaskResult", "UpdateTaskResult", "CancelTaskResult"];
const convert = (name) => z.toJSONSchema(tasks[`${name}Schema`], { io: "input", unrepresentable: "any" });
schemas.tasks = Object.fromEntries(results.map((name) => [name, convert(name)]));
console.log(JSON.stringify(schemas));
