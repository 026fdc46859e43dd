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
    ? `The arguments that are fed most, and their main sources, out of ${count(feeds.length, "feed")} guessed ` +
      "from names. Filter the tools, or open one, to see the rest."
    : "Going by their names, the outputs on the left can fill the arguments on the right.";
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
