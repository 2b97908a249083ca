// From a word to its topics.

const NUM_SUGGESTIONS = 5;
const folded = (text) => text.normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ");
let spellings; // made on the first search, so that the page opens sooner

/** A map from topic to p(topic | word); null if no word is given. */
function topicsOfWord(word) {
  if (word === null) return null;
  const { sizes, topics: numbers, percents } = data.search;
  const start = sizes.slice(0, word).reduce((sum, size) => sum + size, 0);
  const entries = numbers.slice(start, start + sizes[word]);
  return new Map(entries.map((number, i) => [number, percents[start + i] / 100]));
}

/** Positions of words, best first: the word itself, its continuations, then looser matches. */
function matchingWords(typed) {
  spellings ??= data.search.words.map(folded);
  const query = folded(typed);
  const tests = [
    (_, word) => data.search.words[word] === typed,
    (spelling) => spelling === query,
    (spelling) => spelling.startsWith(query),
    (spelling) => spelling.length > 2 && query.startsWith(spelling) && query.length <= spelling.length + 3,
    (spelling) => spelling.includes(query),
  ];
  const found = new Set();
  for (const test of tests) {
    spellings.some((spelling, word) => {
      if (found.size <= NUM_SUGGESTIONS && test(spelling, word)) found.add(word);
      return found.size > NUM_SUGGESTIONS;
    });
  }
  return [...found];
}

function search() {
  const typed = byId("search").value;
  const [best, ...others] = typed.trim() ? matchingWords(typed.trim()) : [];
  state.word = best ?? null;
  show(byId("matches"), typed.trim() && (state.word === null ? noMatch() : matches(best, others)));
  drawMap();
  drawList();
}

function matches(best, others) {
  const { words, counts } = data.search;
  const suggestion = (word) =>
    button({ class: "chip", onclick: () => searchFor(words[word]) }, theirs(words[word]));
  const count = counts && html("span", { class: "muted" }, ` ${counted(counts[best], "token")}`);
  return [html("span", {}, html("b", {}, theirs(words[best])), count), others.map(suggestion)];
}

function noMatch() {
  const searched = data.search.words.length;
  return searched < data.run.numWords
    ? `Not among the model’s ${fixed(searched, 0)} commonest words.`
    : "Not a word of this model. It may have been dropped as a stop word, or as too rare.";
}

function searchFor(word) {
  byId("search").value = word;
  byId("search").focus();
  search();
}

byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") searchFor("");
  if (event.key === "Enter" && state.word !== null) byId("list-body").rows[0]?.click();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("[type=text], [type=search]")) return;
  event.preventDefault();
  byId("search").select();
});
