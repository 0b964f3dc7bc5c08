/** A larger graph shows only the tables that are nearest to the chosen one. */
const MOST_SHOWN = 120;
const MOST_LISTED = 200;
const VALUES = new Set(["copied", "computed", "aggregated"]);

const [{ tables, files, edges: packed, unresolved, exposures }] = data;
for (const table of tables) Object.assign(table, { upstream: [], downstream: [], isOpen: false });
for (const [from, fromColumn, to, toColumn, kind, job, line, certain] of packed) {
  // Each end is a table with one of its columns, or with null.
  const edge = { upstream: [from, fromColumn], downstream: [to, toColumn], kind, job, line, certain };
  tables[to].upstream.push(edge);
  tables[from].downstream.push(edge);
}

const OPPOSITE = { upstream: "downstream", downstream: "upstream" };
const keyOf = ([table, column]) => `${table}/${column}`;
const nameOf = ([table, column]) => tables[table].name + (column === null ? "" : `.${tables[table].columns[column]}`);
const edgesOf = ([table, column], way) => tables[table][way].filter((edge) => column === null || edge[OPPOSITE[way]][1] === column);
const shortened = (all) => (all.length > MOST_LISTED ? [...all.slice(0, MOST_LISTED), `and ${all.length - MOST_LISTED} more`] : all);
let chosen = null;

/** What `start` reaches, nearest first. A column is followed by its values, and a table by every edge. */
function reach(start, way) {
  const [nodes, edges] = [new Map([[keyOf(start), start]]), new Set()];
  for (const node of nodes.values()) {
    for (const edge of edgesOf(node, way).filter((edge) => start[1] === null || VALUES.has(edge.kind))) {
      const next = start[1] === null ? [edge[way][0], null] : edge[way];
      nodes.set(keyOf(next), next);
      edges.add(edge);
    }
  }
  return { nodes, edges, tables: new Set([...nodes.values()].map(([table]) => table)) };
}

function choose(node) {
  chosen = node;
  const line = (way) => (edge) => `${nameOf(edge[way])}: ${edge.certain ? "" : "perhaps "}${edge.kind}, ${files[edge.job]}:${edge.line}`;
  const lines = (way) => shortened([...new Set(edgesOf(node, way).map(line(way)))]);
  showDetails(nameOf(node), [["Kind", [tables[node[0]].kind]], ["Comes from", lines("upstream")], ["Goes to", lines("downstream")]]);
  draw(true);
  byId(keyOf(node)).scrollIntoView({ block: "nearest", inline: "center" });
}

function draw(opensReached = false) {
  const ways = chosen ? ["upstream", "downstream"].map((way) => [way, reach(chosen, way)]) : [];
  const role = (isIn) => (chosen ? (ways.find(([, reached]) => isIn(reached))?.[0] ?? "unrelated") : "");
  const nearest = ways.flatMap(([, reached]) => [...reached.tables].slice(0, MOST_SHOWN / 2));
  const shown = new Set(tables.length <= MOST_SHOWN ? tables.keys() : nearest);
  if (opensReached && chosen[1] !== null) for (const at of nearest) tables[at].isOpen = true;

  const button = (node, className, text) => {
    const isIn = (reached) => (node[1] === null ? reached.tables.has(node[0]) : reached.nodes.has(keyOf(node)));
    const [id, isChosen] = [keyOf(node), chosen !== null && keyOf(chosen) === keyOf(node)];
    const properties = { id, title: nameOf(node), ariaPressed: String(isChosen), onclick: () => choose(node) };
    return element("button", { ...properties, className: `${className} ${isChosen ? "" : role(isIn)}` }, [text]);
  };
  const box = (at) => {
    const table = tables[at];
    const opener = { id: `${at}/open`, ariaLabel: `Columns of ${table.name}`, ariaExpanded: String(table.isOpen) };
    return element("div", { className: `box table ${table.kind}` }, [
      button([at, null], "name", table.name),
      element("button", { ...opener, onclick: () => ((table.isOpen = !table.isOpen), draw()) }, [table.isOpen ? "−" : "+"]),
      ...(table.isOpen ? table.columns.map((name, column) => button([at, column], "column", name)) : []),
    ]);
  };
  const sorted = [...shown].sort((a, b) => tables[a].layer - tables[b].layer || tables[a].order - tables[b].order);
  const layers = [...Map.groupBy(sorted, (at) => tables[at].layer).values()];
  const [lines, focused] = [shape("svg", { "aria-hidden": true }), document.activeElement.id];
  const columns = layers.map((layer) => element("div", { className: "layer" }, layer.map(box)));
  main.replaceChildren(element("div", { className: "canvas layers" }, [lines, ...columns]));
  main.firstChild.style.zoom = byId("zoom").value;
  byId(focused)?.focus({ preventScroll: true });
  drawEdges(lines, shown, (edge) => role((reached) => reached.edges.has(edge)));

  const counts = ways.map(([way, reached]) => `${reached.tables.size - 1} ${way}`);
  const amount = shown.size < tables.length ? `${shown.size} of ${tables.length} tables shown` : `${tables.length} tables`;
  byId("status").textContent = [amount, ...counts].join(" · ");
  if (!shown.size && tables.length) main.textContent = "Choose a table to see what is upstream and downstream of it.";
}

/** An edge passes each layer between its ends through the nearest gap, so that it seems to touch no other table. */
function route([x1, y1], [x2, y2], layers) {
  let [path, x, y] = [`M${x1} ${y1}`, x1, y1];
  const curve = (toX, toY) => `C${x + 40} ${y} ${toX - 40} ${toY} ${toX} ${toY}`;
  for (const { left, right, gaps } of layers.filter(({ left, right }) => x1 < left && right < x2)) {
    const straight = y + ((y2 - y) * (left - x)) / (x2 - x);
    const isFree = straight < gaps[0] || straight > gaps.at(-1);
    const through = isFree ? straight : gaps.reduce((a, b) => (Math.abs(b - straight) < Math.abs(a - straight) ? b : a));
    path += `${curve(left, through)}H${right}`;
    [x, y] = [right, through];
  }
  return path + curve(x2, y2);
}

function drawEdges(lines, shown, roleOf) {
  const end = ([table, column]) => keyOf([table, tables[table].isOpen ? column : null]);
  const drawn = [...shown].flatMap((at) => tables[at].upstream.filter(({ upstream: [from] }) => from !== at && shown.has(from)));
  const port = (id, side) => {
    const [row, table] = [byId(id), byId(id).parentNode];
    return [table.offsetLeft + side * table.offsetWidth, table.offsetTop + row.offsetTop + row.offsetHeight / 2];
  };
  const layers = [...main.querySelectorAll(".layer")].map(({ offsetLeft, offsetWidth, offsetTop, children }) => {
    const gaps = [offsetTop - 6, ...[...children].map((table) => table.offsetTop + table.offsetHeight + 6)];
    return { left: offsetLeft, right: offsetLeft + offsetWidth, gaps };
  });
  // All are measured before any is added, so that the page is laid out once.
  const paths = [...Map.groupBy(drawn, (edge) => `${end(edge.upstream)} ${end(edge.downstream)}`)].map(([ends, edges]) => {
    const [from, to] = ends.split(" ");
    const role = edges.map(roleOf).find((role) => role !== "unrelated") ?? "unrelated";
    const guess = edges.some((edge) => edge.certain) ? "" : " guess";
    return shape("path", { d: route(port(from, 1), port(to, 0), layers), class: role + guess });
  });
  for (const path of paths) lines.append(path);
}

function list() {
  const wanted = byId("search").value.trim().toLowerCase();
  const matches = (node) => nameOf(node).toLowerCase().includes(wanted);
  const whole = tables.map((_, at) => [at, null]);
  const columns = whole.flatMap(([at]) => (matches([at, null]) ? [] : tables[at].columns.map((_, column) => [at, column])));
  const found = [...whole, ...columns].filter(matches);
  const buttons = found.slice(0, MOST_LISTED).map((node) => element("button", { onclick: () => choose(node) }, [nameOf(node)]));
  const rest = found.length > MOST_LISTED ? `and ${found.length - MOST_LISTED} more` : found.length ? "" : "Nothing matches.";
  byId("found").replaceChildren(...buttons, rest);
}

function showFindings() {
  const gaps = unresolved.map(({ file, line, name, message }) => `${file}${line ? `:${line}` : ""}: ${name}: ${message}`);
  showDetails("Findings", [["Unresolved", gaps], ["Exposed", exposures]]);
}

const findings = [[unresolved, "unresolved"], [exposures, "exposed"]].filter(([all]) => all.length);
byId("findings").textContent = findings.map(([all, name]) => `${all.length} ${name}`).join(" · ");
Object.assign(byId("findings"), { hidden: !findings.length, onclick: showFindings });
byId("zoom").oninput = () => draw();
byId("search").oninput = list;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter") byId("found").querySelector("button")?.click();
};
document.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  chosen = null;
  byId("details").replaceChildren();
  draw();
};
list();
draw();
// A frame that is hidden, as in a folded cell of a notebook, has no sizes to draw edges by.
new ResizeObserver(() => draw()).observe(document.body);
