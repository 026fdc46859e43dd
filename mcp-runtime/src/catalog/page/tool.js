// ---- One tool.

function toolPage(tool) {
  const { title, description, inputSchema, outputSchema, annotations = {} } = tool.definition;
  const hints = [
    annotations.idempotentHint && "idempotent",
    annotations.openWorldHint === true && "open world",
    annotations.openWorldHint === false && "closed world",
    tool.confirm && "needs approval",
    ...tool.scopes.map((scope) => `scope ${scope}`),
    `about ${count(tool.tokens, "token")}`,
  ];
  const head = el(
    "section.card",
    el("div.inline", set(el("h2", tool.name), { tabIndex: -1 }), tool.route && el("code", route(tool))),
    el(
      "div.inline",
      el(`span.chip.${tool.effect}`, tool.effect),
      hints.map((hint) => hint && el("span.chip", hint)),
      tool.tags.map((tag) => link("a.chip", { tag, q: "", effect: "" }, tag)),
    ),
    title && !description?.startsWith(title) && el("b", title),
    prose(description),
  );
  // The server takes an approval only through MCP, so it would refuse a call from here.
  const noForm = catalog.callable && el("p.write", "Each call needs approval, which only an MCP client can give.");
  return [
    head,
    neighbourhood(tool),
    catalog.callable && !tool.confirm ? callForm(tool) : card("Arguments", orNone(members(inputSchema)), noForm),
    el(
      "section.card",
      outputSchema && folded("Output", () => [el("small", typeName(outputSchema)), nested(outputSchema)]),
      folded("Definition, as a client gets it", () => pre(pretty(tool.definition))),
    ),
  ];
}

const orNone = (rows) => (rows.length ? rows : el("p.quiet", "This tool takes no arguments."));
const choices = (schema) => schema.enum ?? (Object.hasOwn(schema, "const") ? [schema.const] : null);

/** The alternatives of a schema, each with at most one type. */
function variants(schema) {
  return schema.anyOf?.flatMap(variants) ?? [schema.type].flat().map((type) => ({ ...schema, type }));
}

function typeName(schema) {
  const name = ({ type, items }) => (type === "array" && items ? `list of ${typeName(items)}` : (type ?? "any"));
  return [...new Set(variants(schema).map(name))].join(" or ");
}

const RULES = new Map(
  Object.entries({
    enum: "one of",
    const: "always",
    default: "default",
    format: "format",
    pattern: "matches",
    minimum: "at least",
    maximum: "at most",
    exclusiveMinimum: "above",
    exclusiveMaximum: "below",
    multipleOf: "multiple of",
    minLength: "min length",
    maxLength: "max length",
    minItems: "min items",
    maxItems: "max items",
  }),
);

function rules(schema) {
  const show = (value) => (typeof value === "string" && value ? value : JSON.stringify(value));
  const own = [...RULES].filter(([key]) => Object.hasOwn(schema, key));
  return [
    ...own.map(([key, words]) => `${words} ${key === "enum" ? schema.enum.map(show).join(", ") : show(schema[key])}`),
    ...[schema.anyOf ?? [], schema.items ?? []].flat().flatMap(rules),
  ];
}

/** The objects in a schema whose fields can be listed. */
function shapes(schema) {
  return [schema.properties ? schema : [], [schema.anyOf ?? [], schema.items ?? []].flat().map(shapes)].flat(2);
}

function nested(schema) {
  return shapes(schema).map((shape, i, all) => [all.length > 1 && el("h4", `Alternative ${i + 1}`), members(shape)]);
}

/** A row for each property, the required ones first. `control(name, schema)` may add a form field to it. */
function members({ properties = {}, required = [] }, control) {
  const entries = Object.entries(properties).sort(([a], [b]) => required.includes(b) - required.includes(a));
  return entries.map(([name, schema]) => {
    const needed = required.includes(name);
    const facts = [...new Set([typeName(schema), ...rules(schema)])].join(" · ");
    const about = el(
      "div.stack",
      el("div.inline", el("code", name), needed && el("small.required", "required"), el("small", facts)),
      prose(schema.description),
      shapes(schema).length > 0 && folded("Fields", () => nested(schema)),
    );
    return el("div.argument", about, control && set(control(name, schema), { ariaLabel: name, ariaRequired: needed }));
  });
}

// ---- Calling.

/** A form field, and `toJson(text)`, which throws if the text does not fit. It gives text, so digits stay as typed. */
function field(schema) {
  const all = variants(schema);
  const listable = all.map((one) => choices(one) ?? { boolean: [true, false], null: [null] }[one.type]);
  if (listable.every(Boolean)) {
    const option = (value) => new Option(typeof value === "string" && value ? value : pretty(value), pretty(value));
    return { input: el("select", new Option("", ""), listable.flat().map(option)), toJson: (text) => text };
  }
  const types = all.map((one) => one.type).filter((type) => type !== "null");
  const line = () => set(el("input"), { autocomplete: "off", autocapitalize: "off", spellcheck: false });
  if (types.every((type) => type === "string")) return { input: line(), toJson: (text) => JSON.stringify(text) };

  const numeric = types.every((type) => type === "integer" || type === "number");
  const toJson = (text) => {
    try {
      JSON.parse(text);
      return text;
    } catch (error) {
      if (types.includes("string")) return JSON.stringify(text);
      throw new Error(numeric ? "Enter a number." : `Enter JSON. ${error.message}`);
    }
  };
  return { input: numeric ? line() : set(el("textarea"), { rows: 2, placeholder: "JSON", spellcheck: false }), toJson };
}

function callForm(tool) {
  const fields = new Map();
  const rows = members(tool.definition.inputSchema, (name, schema) => fields.set(name, field(schema)).get(name).input);
  const call = el("button.primary", "Call");
  const actions = el("div.actions.inline", call);
  const result = set(el("div.stack"), { role: "region", ariaLabel: "Result", ariaLive: "polite" });
  const form = el("form.card", el("h3", "Arguments"), orNone(rows), actions, result);

  const body = () => {
    const filled = [...fields].filter(([, { input }]) => input.value !== "");
    const pairs = filled.map(([name, { input, toJson }]) => {
      try {
        return `${JSON.stringify(name)}:${toJson(input.value)}`;
      } catch (error) {
        input.setCustomValidity(error.message);
      }
    });
    return form.reportValidity() && `{${pairs.join(",")}}`;
  };
  const rest = () => {
    actions.replaceChildren(call);
    call.focus();
  };
  const send = async (text) => {
    call.ariaDisabled = true;
    result.replaceChildren(el("p.quiet", "Calling…"));
    result.replaceChildren(await outcome(tool, text));
    call.ariaDisabled = false;
    result.scrollIntoView({ block: "nearest" });
  };
  const ask = (text) => {
    const button = (selector, label, onclick) => set(el(selector, label), { type: "button", onclick });
    const yes = button("button.primary.destructive", "Yes, call it", () => (rest(), send(text)));
    const no = button("button", "Cancel", rest);
    actions.replaceChildren(set(el("span", `${tool.name} can delete or overwrite data.`), { role: "alert" }), no, yes);
    no.focus();
  };

  // An edit withdraws the question, which was about the arguments as they stood.
  form.oninput = ({ target }) => {
    target.setCustomValidity("");
    actions.replaceChildren(call);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = call.ariaDisabled !== "true" && body();
    if (text) (tool.effect === "destructive" ? ask : send)(text);
  };
  return form;
}

async function outcome(tool, body) {
  const headers = { "Content-Type": "application/json", "X-Show-Exchange": "1" };
  const { ok, status, data } = await request(`tool/${encodeURIComponent(tool.name)}`, headers, { method: "POST", body })
    .catch((error) => ({ data: { error: `No reply from the server: ${error.message}` } }));
  const { execution_time_ms: time, warnings = [], exchange = [] } = data.metadata ?? {};
  const verdict = ok ? el("span.chip.read", "succeeded") : el("span.chip.destructive", `failed ${status ?? ""}`);
  return el(
    "div.stack",
    el("div.inline", verdict, typeof time === "number" && el("small", `${number(Math.ceil(time))} ms`)),
    warnings.map((warning) => el("p.write", warning)),
    el(
      "div.columns",
      el("div.stack", el("h4", ok ? "Output" : "Error"), ok ? output(data.output) : pre(asText(data.error ?? data))),
      exchange.length > 0 && el("div.stack", el("h4", "Upstream exchange"), exchange.map((text) => pre(text.trim()))),
    ),
  );
}

const asText = (value) => (typeof value === "string" ? value : pretty(value));

function output(value) {
  const isImage = (block) => block?.type === "image" && /^image\/(png|jpeg|gif|webp)$/.test(block.mimeType);
  const isText = (block) => block?.type === "text" && Object.keys(block).sort().join() === "text,type";
  if (!Array.isArray(value) || !value.some((block) => isImage(block) || isText(block))) return pre(asText(value));
  return value.map((block) =>
    isImage(block)
      ? set(el("img"), { src: `data:${block.mimeType};base64,${block.data}`, alt: "The image that the tool returned" })
      : pre(asText(isText(block) ? block.text : block)),
  );
}
