/** A box is marked as costly from this share of the plan's whole cost, and so is the costliest. */
const COSTLY = 0.15;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const count = (rows) => compact.format(Math.ceil(rows));
const costOf = ({ estimate }) => (estimate?.cpu ?? 0) + (estimate?.memory ?? 0) + (estimate?.network ?? 0);

function bytes(count) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${Number((count / 1024 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

function placed(node, { x, y, width, height }) {
  Object.assign(node.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return node;
}

function press(button, others) {
  for (const other of others) other.ariaPressed = String(other === button);
}

function describe(operator, inputs) {
  const figures = ["rows", "bytes", "cpu", "memory", "network"]
    .filter((name) => typeof operator.estimate?.[name] === "number")
    .map((name) => `${name} ${(name === "rows" ? count : bytes)(operator.estimate[name])}`);
  showDetails(operator.name, [
    ["Does", [operator.detail, ...operator.notes].filter(Boolean)],
    ["Estimates", operator.estimate && !figures.length ? ["unknown"] : figures],
    ["Changelog", operator.changelog?.length ? [operator.changelog.join(", ")] : []],
    ["Inputs, in order", inputs.map((input) => `${input.name} ${input.detail}`)],
    ["Columns", operator.columns.map((column) => `${column.name} ${column.type}`)],
  ]);
}

function drawEdge(reader, input, label) {
  const [x1, y1] = [reader.frame.x + reader.frame.width / 2, reader.frame.y + reader.frame.height];
  const [x2, y2] = [input.frame.x + input.frame.width / 2, input.frame.y];
  const width = 1 + Math.min(11, Math.log10(1 + (input.operator.estimate?.rows ?? 0)));
  const bend = Math.max(y1, y2 - 64);
  const middle = (bend + y2) / 2;
  const path = shape("path", { d: `M${x1} ${y1}V${bend}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`, "stroke-width": width });
  const text = shape("text", { x: (x1 + x2) / 2 + 10, y: middle - 12 });
  text.textContent = label;
  return label ? [path, text] : [path];
}

function drawPicture({ size, groups, boxes, edges }) {
  const total = boxes.reduce((sum, box) => sum + costOf(box.operator), 0);
  const costly = Math.min(COSTLY, Math.max(...boxes.map((box) => costOf(box.operator))) / total);
  const buttons = boxes.map(({ operator, frame }, at) => {
    const [share, rows] = [costOf(operator) / total, operator.estimate?.rows];
    const figures = [
      typeof rows === "number" && `${count(rows)} ${count(rows) === "1" ? "row" : "rows"}`,
      share >= costly && `${Math.round(100 * share)}% of the cost`,
      operator.changelog?.join(","),
    ];
    const button = element("button", { className: `box operator${share >= costly ? " costly" : ""}` }, [
      element("b", {}, [operator.name]),
      element("span", {}, [[operator.detail, ...operator.notes].filter(Boolean).join(", ")]),
      element("span", { className: "figures" }, [figures.filter(Boolean).join(" · ")]),
    ]);
    button.onclick = () => {
      press(button, buttons);
      describe(operator, edges.filter(([reader]) => reader === at).map(([, input]) => boxes[input].operator));
    };
    return placed(button, frame);
  });
  const titled = ({ title, frame }) => placed(element("div", { className: "group" }, [element("span", {}, [title])]), frame);
  const frames = groups.filter((group) => group.title).map(titled);
  const lines = shape("svg", { "aria-hidden": true });
  for (const [reader, input, label] of edges) lines.append(...drawEdge(boxes[reader], boxes[input], label));
  return placed(element("div", { className: "canvas" }, [...frames, lines, ...buttons]), size);
}

function showStage(stage) {
  const picture = !byId("as-text").checked && stage.picture;
  main.replaceChildren(picture ? drawPicture(picture) : element("pre", {}, [stage.text]));
  byId("details").replaceChildren(picture ? "Choose an operator for its details." : "");
  byId("as-text").onchange = () => showStage(stage);
  byId("zoom").oninput = () => (main.firstChild.style.zoom = byId("zoom").value);
  // Below this, the boxes cannot be read.
  byId("zoom").value = picture ? Math.max(0.6, Math.floor((20 * (main.clientWidth - 32)) / picture.size.width) / 20) : 1;
  byId("zoom").oninput();
  // Not scrollIntoView, which would also move the place from which Tab goes on.
  const [root, view] = [main.querySelector(".operator"), main].map((it) => it?.getBoundingClientRect());
  if (root) main.scrollBy(root.x + root.width / 2 - view.x - view.width / 2, root.y - view.y - view.height / 2);
}

function showStages(stages) {
  const buttons = stages.map((stage) => {
    const button = element("button", {}, [stage.name]);
    button.onclick = () => (press(button, buttons), showStage(stage));
    return button;
  });
  byId("stages").replaceChildren(...buttons);
  byId("details").replaceChildren();
  byId("as-text").onchange = byId("zoom").oninput = null;
  main.replaceChildren("This statement has no plan.");
  buttons.find((_, at) => stages[at].first)?.click();
}

const showNotes = (notes) => byId("notes").replaceChildren(...notes.map((note) => element("li", {}, [note])));

