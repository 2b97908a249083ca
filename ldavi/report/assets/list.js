// The sortable list of topics. During a search it holds only the topics of the word.

function listColumns(shares) {
  const columns = [
    { key: "number", title: "#", meaning: "topic number" },
    { key: "name", title: "Topic", meaning: "name", value: (topic) => shortName(topic) },
    { key: "share", title: "Share", meaning: "share of tokens", format: percent },
    { key: "npmi", title: "NPMI", meaning: "coherence", format: (value) => fixed(value, 2) },
    { key: "entropy", title: "H", meaning: "entropy in nats", format: (value) => fixed(value, 1) },
  ].filter(({ key, value }) => value || key in topics[0]);
  const ofWord = {
    key: "word",
    title: "Of word",
    meaning: "share of the word’s tokens",
    value: (topic) => shares.get(topic.number),
    format: (share) => percent(share, 0),
  };
  return shares ? [...columns.slice(0, 2), ofWord] : columns;
}

const valueIn = (column, topic) => (column.value ? column.value(topic) : topic[column.key]);

function drawList() {
  const shares = topicsOfWord(state.word);
  const columns = listColumns(shares);
  const sort = shares ? { key: "word", descending: true } : state.sort;
  const sorted = columns.find(({ key }) => key === sort.key);
  const rows = topics.filter((topic) => !shares || shares.has(topic.number));
  rows.sort((first, second) => {
    const [a, b] = (sort.descending ? [second, first] : [first, second]).map((topic) =>
      valueIn(sorted, topic),
    );
    return typeof a === "string" ? a.localeCompare(b) : a - b;
  });
  show(byId("list-head"), columns.map((column) => listHeading(column, sort, !shares)));
  show(byId("list-body"), rows.map((topic) => listRow(topic, columns.slice(2))));
  markList();
}

function listHeading({ key, title, meaning, format }, sort, isSortable) {
  const order = sort.descending ? "descending" : "ascending";
  const onclick = () => {
    state.sort = { key, descending: sort.key === key ? !sort.descending : Boolean(format) };
    drawList();
    byId(`sort-${key}`).focus();
  };
  const label = `Sort by ${meaning}`;
  return html(
    "th",
    { scope: "col", class: `by-${key}`, "aria-sort": sort.key === key ? order : null },
    isSortable ? button({ id: `sort-${key}`, title: label, onclick }, title) : title,
  );
}

function listRow(topic, columns) {
  const flags = flagsOf(topic).map(({ name }) => name).join(", ");
  const mark = html("span", { class: "badge", title: flags }, "!");
  const name = isNamed(topic) && [theirs(topic.label, "named"), " "];
  const words = theirs(topWords(topic, 6).join(", "), name ? "muted" : null);
  const label = fullName(topic) + (flags && ` (${flags})`);
  return html(
    "tr",
    { "data-topic": topic.number, onclick: () => chooseTopic(topic.number) },
    html("td", { class: "by-number" }, topic.number),
    html("td", { class: "by-name" }, button({ "aria-label": label }, flags && mark, name, words)),
    columns.map((column) => html("td", {}, column.format(valueIn(column, topic)))),
  );
}

/** Mark the chosen row, make it the list's tab stop, and scroll the list (not the page) to it. */
function markList() {
  const rows = [...byId("list-body").rows];
  const chosen = rows.find((row) => Number(row.dataset.topic) === state.topic);
  for (const row of rows) {
    row.setAttribute("aria-current", row === chosen);
    row.querySelector("button").tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
  }
  if (!chosen) return;
  const scroller = byId("list").parentElement;
  const lowest = chosen.offsetTop + chosen.offsetHeight - scroller.clientHeight;
  const highest = chosen.offsetTop - byId("list-head").offsetHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), highest);
}

moveByArrows(byId("list-body"), (target) => target.click());
