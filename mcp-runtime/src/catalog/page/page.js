// The catalogue's text is someone else's. It enters the page as text nodes only, and keys only Maps.

const $ = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const tokensOf = (some) => some.reduce((sum, tool) => sum + tool.tokens, 0);
const pretty = (value) => JSON.stringify(value, null, 2);

/** Like JSON.parse, but a number that a double would round keeps its digits for JSON.stringify. */
function parse(text) {
  const keep = (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value;
  // A reviver is several times slower, and most texts need none.
  return JSON.parse(text, /[:,[]\s*-?([\d.]{16}|[\d.]+e)/i.test(text) ? keep : undefined);
}

/** `el("p.quiet", …)` makes an element. Children may be lists, and those that are false, null or "" are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const set = Object.assign;
const card = (title, ...children) => el("section.card", el("h3", title), children);
const pre = (text) => set(el("pre", text), { tabIndex: 0 });
const prose = (text) =>
  text && el("p.prose", text.split(/(?<!`)`([^`\n]+)`/).map((part, i) => (i % 2 ? el("code", part) : part)));

/** A section that is built when it is first opened. */
function folded(title, build) {
  const details = el("details", el("summary", title));
  details.addEventListener("toggle", () => details.append(el("div.stack", build())), { once: true });
  return details;
}

/** Draws the first `limit` items, with a button for all of them. */
function abridged(items, limit, draw) {
  const box = el("div.stack", draw(items.slice(0, limit)));
  const expand = () => {
    box.replaceChildren(draw(items));
    box.querySelectorAll("a")[limit]?.focus({ preventScroll: true });
  };
  if (items.length > limit) box.append(set(el("button", `Show all ${number(items.length)}`), { onclick: expand }));
  return box;
}

// ---- State: all of it is in the hash, as `q`, `tag`, `effect`, `tool` and `view`.

const FILTERS = ["q", "tag", "effect"];
let catalog, tools, token, listed, drawnFilter, drawnPage;

const state = () => new URLSearchParams(location.hash.slice(1));
const hashOf = (entries) => `#${new URLSearchParams(Object.entries(entries).filter(([, value]) => value))}`;

function go(change, how = "pushState") {
  history[how](null, "", hashOf({ ...Object.fromEntries(state()), tool: "", view: "", ...change }));
  render();
}

/** A link that keeps the filters when it is followed in this tab. */
function link(selector, change, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
  };
  return set(el(selector, children), { href: hashOf(change), onclick });
}

function start(data) {
  catalog = data;
  tools = data.tools.map((tool) => {
    const { name, title, description, inputSchema } = tool.definition;
    const words = [name, title, tool.route, description, ...tool.tags, ...Object.keys(inputSchema.properties ?? {})];
    const text = words.join(" ").toLowerCase();
    return { ...tool, name, text, tokens: Math.ceil(tool.bytes / 4), inputs: [], outputs: [] };
  });
  for (const { from, to, field, argument } of data.feeds) {
    const feed = { from: tools[from], to: tools[to], field, argument };
    feed.from.outputs.push(feed);
    feed.to.inputs.push(feed);
  }
  $("name").textContent = data.name;
  const totals = [data.version, count(tools.length, "tool"), `about ${count(tokensOf(tools), "token")}`];
  $("summary").textContent = totals.filter(Boolean).join(" · ");
  $("views").append(link("a", {}, "Tools"), link("a", { view: "overview" }, "Overview"));
  for (const [tag, tagged] of [...byTag(tools)].sort(([a], [b]) => a.localeCompare(b))) {
    $("tag").append(new Option(`${tag} (${tagged.length})`, tag));
  }
  for (const id of FILTERS) $(id).oninput = () => go({ [id]: $(id).value }, "replaceState");
  addEventListener("popstate", render);
  addEventListener("keydown", onKey);
  $("unlock").hidden = true;
  $("panes").hidden = false;
  render();
}

function byTag(some) {
  const groups = new Map(some.flatMap((tool) => tool.tags.map((tag) => [tag, []])));
  for (const tool of some) for (const tag of tool.tags) groups.get(tag).push(tool);
  return groups;
}

function render() {
  const now = state();
  const filter = FILTERS.map((id) => ($(id).value = now.get(id) ?? ""));
  if (JSON.stringify(filter) !== drawnFilter) drawList(...filter);
  drawnFilter = JSON.stringify(filter);

  const chosen = tools.find((tool) => tool.name === now.get("tool"));
  const view = chosen ? "tool" : now.get("view") === "overview" ? "overview" : "tools";
  if ($("panes").dataset.view !== view) scrollTo(0, 0);
  $("panes").dataset.view = view;
  ["tools", "overview"].forEach((name, i) => ($("views").children[i].ariaCurrent = view === name));
  document.title = [chosen?.name, catalog.name].filter(Boolean).join(" · ");

  // The list is one stop for the Tab key; the arrows move within it.
  const stop = listed.includes(chosen) ? chosen : listed[0];
  for (const tool of listed) {
    if (tool.row.tabIndex === 0 || tool === stop) {
      set(tool.row, { tabIndex: tool === stop ? 0 : -1, ariaCurrent: tool === chosen });
    }
  }

  const page = chosen ?? listed;
  if (page === drawnPage) return;
  const previous = drawnPage;
  drawnPage = page;
  $("main").replaceChildren(...(chosen ? toolPage(chosen) : overview()).filter(Boolean));
  $("main").scrollTop = 0;
  (chosen ?? previous)?.row?.scrollIntoView({ block: "nearest" });
  if (!chosen) return;
  scrollTo(0, 0);
  const focus = document.activeElement;
  if (focus === document.body || !focus.checkVisibility()) $("main").querySelector("h2").focus({ preventScroll: true });
}

function drawList(query, tag, effect) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (tool) =>
    (!tag || tool.tags.includes(tag)) &&
    (!effect || tool.effect === effect) &&
    words.every((word) => tool.text.includes(word));
  const inName = (tool) => words.filter((word) => tool.name.toLowerCase().includes(word)).length;
  listed = tools.filter(fits).sort((a, b) => inName(b) - inName(a));
  $("list").replaceChildren(...listed.map((tool) => (tool.row ??= row(tool))));
  $("list").scrollTop = 0;
  $("count").textContent = listed.length
    ? `${count(listed.length, "tool")}, about ${count(tokensOf(listed), "token")}`
    : "No tool matches.";
}

function row(tool) {
  const parts = [el("b.clip", tool.name), el("small", number(tool.tokens)), el("code.clip", route(tool))];
  return set(link(`a.${tool.effect}`, { tool: tool.name }, parts), { tabIndex: -1, title: tool.name });
}

function route(tool) {
  const [method, ...path] = (tool.route ?? "function").split(" ");
  return [el(`span.method.${tool.effect}`, method), " ", path.join(" ")];
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const first = $("list").firstChild;
  let next;
  if (key === "/" && !target.matches("input, textarea, select")) {
    if (!$("q").checkVisibility()) go({});
    next = $("q");
  } else if (target === $("q")) {
    if (key === "ArrowDown" || key === "Enter") next = first;
  } else if (target.parentNode === $("list")) {
    const [ArrowUp, ArrowDown] = [target.previousSibling ?? $("q"), target.nextSibling];
    next = { ArrowUp, ArrowDown, Home: first, End: $("list").lastChild }[key];
  }
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (key === "Enter") next.click();
}

// ---- The overview, of the tools that pass the filters.

function overview() {
  const title = listed.length === tools.length ? "Overview" : `Overview of ${count(listed.length, "matching tool")}`;
  const head = el("section.stack", el("h2", title), prose(catalog.instructions));
  return listed.length ? [head, costs(), feedOverview()] : [head];
}

function costs() {
  const ofTools = listed.map((tool) => ({ ...tool, change: { tool: tool.name } }));
  const ofTags = [...byTag(listed)].map(([tag, some]) => ({ name: tag, tokens: tokensOf(some), change: { tag } }));
  const effects = ["read", "write", "destructive"].map((effect) => el(`span.chip.${effect}`, effect));
  const note = "Tokens that each definition takes in a model's context, at about 4 bytes a token.";
  return card(
    "Context cost",
    el("p.inline.quiet", note, effects),
    el("div.columns", chart("By tool", ofTools), ofTags.length > 1 && chart("By tag", ofTags)),
  );
}

function chart(title, items) {
  items.sort((a, b) => b.tokens - a.tokens);
  const bar = ({ name, tokens, effect, change }) => {
    const fill = el(effect ? `i.${effect}` : "i");
    fill.style.width = `${(100 * tokens) / items[0].tokens}%`;
    return set(link("a.bar", change, el("span.clip", name), fill, el("small", number(tokens))), { title: name });
  };
  const bars = abridged(items, 10, (some) => el("div", some.map(bar)));
  return set(el("figure.stack", el("h4", title), bars), { ariaLabel: title });
}

const MOST_NODES = 12;
const distinct = (feeds, key) => [...new Set(feeds.map((feed) => feed[key]))];
const commonest = (feeds, key) =>
  [...Map.groupBy(feeds, (feed) => feed[key])].sort(([, a], [, b]) => b.length - a.length);

function feedOverview() {
  const feeds = listed.flatMap((tool) => tool.inputs);
  if (!feeds.length) return card("Feeds", el("p.quiet", "No tool's output is known to fit an input of these tools."));

  // Hundreds of wires say nothing, so a large API shows its busiest arguments, each with its main source at least.
  const large = ["from", "to"].some((key) => distinct(feeds, key).length > MOST_NODES);
  const ends = commonest(feeds, large ? "argument" : "to").slice(0, MOST_NODES);
  const shown = ends.flatMap(([, some]) => some);
  const ranked = [...ends.map(([, some]) => commonest(some, "from")[0]), ...commonest(shown, "from")];
  const sources = [...new Set(ranked.map(([tool]) => tool))].slice(0, MOST_NODES);
  const pairs = ends.flatMap((end) =>
    sources.filter((tool) => end[1].some((feed) => feed.from === tool)).map((tool) => [tool, end]),
  );
  untangle([sources, ends], pairs);

  const left = sources.map((tool) => toolNode(tool, distinct(shown.filter((feed) => feed.from === tool), "field")));
  const right = ends.map(([end, some]) =>
    large
      ? node("a.node", { q: end }, end, `argument of ${count(distinct(some, "to").length, "tool")}`)
      : toolNode(end, distinct(some, "argument")),
  );
  const svg = wires(left, right, pairs.map(([tool, end]) => [sources.indexOf(tool), ends.indexOf(end)]));
  const note = large
    ? `${count(feeds.length, "feed")} in all. These are the arguments that are fed most, and their main sources. ` +
      "Filter the tools, or open one, to see the rest."
    : "The output of a tool on the left can fill an argument of a tool on the right.";
  return card("Feeds", el("p.quiet", note), el("div.flow", el("div.nodes", left), svg, el("div.nodes", right)));
}

/** Sorts each of two columns in turn by the mean place of its partners, which undoes most crossings. */
function untangle(columns, pairs) {
  for (const side of [0, 1, 0, 1]) {
    const mean = (item) => {
      const partners = pairs.filter((pair) => pair[side] === item).map((pair) => pair[1 - side]);
      return partners.reduce((sum, partner) => sum + columns[1 - side].indexOf(partner), 0) / partners.length;
    };
    columns[side].sort((a, b) => mean(a) - mean(b));
  }
}

// ---- Diagrams.

const toolNode = (tool, notes) => node(`a.node.${tool.effect}`, { tool: tool.name }, tool.name, notes.join(", "));

function node(selector, change, name, note) {
  return set(link(selector, change, el("span.clip", name), el("small.clip", note)), { title: `${name}\n${note}` });
}

/** Curves between two centred columns of nodes, for each pair of indexes. A node lights up its own. */
function wires(left, right, pairs) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const rows = Math.max(left.length, right.length);
  const y = (column, i) => (rows - column.length) / 2 + i + 0.5;
  const svg = set(create("svg"), { ariaHidden: true });
  svg.setAttribute("viewBox", `0 0 2 ${rows}`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.style.height = `calc(${rows} * var(--node))`;
  for (const [i, j] of pairs) {
    const path = svg.appendChild(create("path"));
    const [from, to] = [y(left, i), y(right, j)];
    path.setAttribute("d", `M0 ${from}C1 ${from} 1 ${to} 2 ${to}`);
    for (const end of [left[i], right[j]]) {
      for (const on of ["mouseenter", "focus"]) end.addEventListener(on, () => path.classList.add("lit"));
      for (const off of ["mouseleave", "blur"]) end.addEventListener(off, () => path.classList.remove("lit"));
    }
  }
  return svg;
}

function neighbourhood(tool) {
  const side = (feeds, end) =>
    [...Map.groupBy(feeds, (feed) => feed[end])].map(([other, some]) =>
      toolNode(other, some.map((feed) => `${feed.field} → ${feed.argument}`)),
    );
  const [before, after] = [side(tool.inputs, "from"), side(tool.outputs, "to")];
  if (!before.length && !after.length) return null;
  // The sides are interleaved, so that cutting the list short leaves some of each.
  const mixed = [...before, ...after].flatMap((_, i) => [before[i], after[i]]).filter(Boolean);
  const draw = (some) => {
    const [left, right] = [before, after].map((nodes) => nodes.filter((one) => some.includes(one)));
    const self = [el(`span.node.${tool.effect}`, el("span.clip", tool.name))];
    const column = (label, nodes) => set(el("div.nodes", nodes), { role: "group", ariaLabel: label });
    return el(
      "div.flow.around",
      left.length > 0 && [column("Fed by", left), wires(left, self, left.map((_, i) => [i, 0]))],
      el("div.nodes", self),
      right.length > 0 && [wires(self, right, right.map((_, j) => [0, j])), column("Can feed", right)],
    );
  };
  const totals = [
    before.length && `from ${count(before.length, "tool")}`,
    after.length && `into ${count(after.length, "tool")}`,
  ];
  const note = totals.filter(Boolean).join(", ");
  return el("section.card", el("div.inline", el("h3", "Feeds"), el("small", note)), abridged(mixed, 8, draw));
}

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
  return [
    head,
    neighbourhood(tool),
    catalog.callable ? callForm(tool) : card("Arguments", orNone(members(inputSchema))),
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
    const why = tool.effect === "destructive" ? "can delete or overwrite data" : "needs your approval";
    actions.replaceChildren(set(el("span", `${tool.name} ${why}.`), { role: "alert" }), no, yes);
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
    if (text) (tool.effect === "destructive" || tool.confirm ? ask : send)(text);
  };
  return form;
}

async function request(url, headers, options) {
  const authorization = token && { Authorization: `Bearer ${token}` };
  const reply = await fetch(url, { ...options, cache: "no-store", headers: { ...headers, ...authorization } });
  const text = await reply.text();
  // A guard or a proxy may refuse in plain text.
  const isJson = reply.headers.get("Content-Type")?.includes("json");
  return { ok: reply.ok && isJson, status: reply.status, data: isJson ? parse(text) : { error: text } };
}

async function outcome(tool, body) {
  const headers = { "Content-Type": "application/json", "X-Show-Exchange": "1" };
  const { ok, status, data } = await request(`tool/${encodeURIComponent(tool.name)}`, headers, { method: "POST", body })
    .catch((error) => ({ data: { error: `No reply from the server: ${error.message}` } }));
  const { execution_time_ms: time, warnings = [], exchange = [] } = data.metadata ?? {};
  const verdict = ok ? el("span.chip.read", "succeeded") : el("span.chip.destructive", `failed ${status ?? ""}`);
  return el(
    "div.stack",
    el("div.inline", verdict, typeof time === "number" && el("small", `${number(time)} ms`)),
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

function askForToken() {
  $("unlock").hidden = false;
  $("token").focus();
  $("unlock").onsubmit = async (event) => {
    event.preventDefault();
    token = $("token").value.trim();
    const { ok, status, data } = await request("", { Accept: "application/json" }).catch((error) => ({
      data: { error: error.message },
    }));
    if (ok && !catalog) {
      $("token").value = "";
      start(data);
    } else if (!ok) {
      $("refusal").textContent = status === 401 ? "The server refused this token." : asText(data.error ?? data);
    }
  };
}

const embedded = parse($("catalog").textContent);
if (embedded.needs_token) askForToken();
else start(embedded);
