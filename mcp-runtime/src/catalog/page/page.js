// Runs as one script after charts.js and tool.js, which only declare things.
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

// ---- The server, and the start.

async function request(url, headers, options) {
  const authorization = token && { Authorization: `Bearer ${token}` };
  const reply = await fetch(url, { ...options, cache: "no-store", headers: { ...headers, ...authorization } });
  const text = await reply.text();
  // A guard or a proxy may refuse in plain text.
  const isJson = reply.headers.get("Content-Type")?.includes("json");
  return { ok: reply.ok && isJson, status: reply.status, data: isJson ? parse(text) : { error: text } };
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
