// Naming topics, and saving the names as the file that `ldavi label` reads.

let savedNames = topics.map((topic) => topic.label);
const hasUnsavedNames = () => topics.some((topic, k) => topic.label !== savedNames[k]);

function drawName() {
  const topic = topics[state.topic];
  show(byId("number"), `Topic ${topic.number}`);
  byId("name").value = isNamed(topic) ? topic.label : "";
  nameStatus();
}

function nameStatus(problem) {
  byId("name").setAttribute("aria-invalid", Boolean(problem));
  byId("save-names").classList.toggle("pending", hasUnsavedNames());
  show(byId("name-status"), problem);
}

/** A model refuses two topics with one name, so the page does too, and keeps the earlier name. */
function rename(before) {
  const topic = topics[state.topic];
  const label = byId("name").value.trim() || topic.unnamed;
  const holder = topics.find((other) => other !== topic && other.label === label);
  topic.label = holder ? before : label;
  nameStatus(holder && `Topic ${holder.number} already has that name.`);
  drawMap();
  drawList();
  drawQuotes();
  drawFit();
}

/** A spreadsheet would run text that starts like a formula; an apostrophe keeps it text. */
function csvCell(text) {
  return `"${text.replace(/^(?=[-+=@－＋＝＠\t\r'])/, "'").replaceAll('"', '""')}"`;
}

function saveNames() {
  const rows = topics.map((topic) => `${topic.number},${csvCell(topic.label)}\r\n`);
  const file = new Blob(["\ufefftopic,label\r\n", ...rows], { type: "text/csv;charset=utf-8" });
  html("a", { href: URL.createObjectURL(file), download: "labels.csv" }).click();
  savedNames = topics.map((topic) => topic.label);
  drawName();
  const command = html("code", {}, "ldavi label model.ldavi labels.csv");
  show(byId("name-status"), "To put these names in the model, run ", command);
}

let nameBeforeEdit;
byId("name").addEventListener("focus", () => (nameBeforeEdit = topics[state.topic].label));
byId("name").addEventListener("input", () => rename(nameBeforeEdit));
byId("name").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing) {
    byId("list-body").querySelector("[tabindex='0']")?.focus({ preventScroll: true });
  }
});
byId("save-names").addEventListener("click", saveNames);
window.addEventListener("beforeunload", (event) => hasUnsavedNames() && event.preventDefault());
