function showStatement({ line, sql, notes, stages }) {
  byId("sql").replaceChildren(element("div", {}, sql.split(/(?<=\n)/).map((text) => element("span", {}, [text]))));
  byId("sql").style.counterReset = `line ${line - 1}`;
  showNotes(notes);
  showStages(stages);
}

const chooser = byId("statement");
for (const { place, sql, stages } of data) chooser.add(new Option(`${stages.length ? "" : "✗ "}${place}  ${sql.slice(0, 40)}`));
chooser.hidden = data.length < 2;
chooser.onchange = () => showStatement(data[chooser.selectedIndex]);
// A script often defines its tables first.
chooser.selectedIndex = Math.max(0, data.findIndex((it) => it.stages.at(-1)?.picture?.boxes.length > 1));
if (data.length) chooser.onchange();
else main.textContent = "There is no statement.";
