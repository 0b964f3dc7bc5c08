const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");

/** Children that are strings become text nodes, so nothing in the data is ever markup. */
function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** `rows` pairs each term with its lines. A term without any is left out. */
function showDetails(title, rows, place = byId("details")) {
  const entries = rows
    .filter(([, lines]) => lines.length)
    .map(([term, lines]) => element("div", {}, [element("dt", {}, [term]), element("dd", {}, [lines.join("\n")])]));
  place.replaceChildren(element("h2", {}, [title]), element("dl", {}, entries));
}

