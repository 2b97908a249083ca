// The data, the page's state, and ways to build elements.
// Users' text only ever becomes a text node or an attribute's value, never markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const topics = data.topics;

const state = {
  topic: 0,
  word: null, // the word searched for, as a position in data.search.words
  trend: 0,
  sort: { key: "number", descending: false },
};

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  return show(node, children);
}

/** Replace a node's children. Nested lists are flattened, and null and false are skipped. */
function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("namespace").namespaceURI, tag), attributes, children);
const button = (attributes, ...children) =>
  html("button", { type: "button", ...attributes }, children);

/** Text from the corpus. Its language picks the right forms of Chinese and Japanese characters. */
const theirs = (text, className) =>
  html("bdi", { lang: data.run.language, class: className }, text);

const formats = []; // by number of decimals; making one is far slower than using it

function fixed(value, digits) {
  const decimals = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  formats[digits] ??= new Intl.NumberFormat("en", { ...decimals, signDisplay: "negative" });
  return formats[digits].format(value).replace("-", "−");
}

const percent = (share, digits = 1) => `${fixed(100 * share, digits)}%`;
const counted = (count, noun) => `${fixed(count, 0)}\u00a0${noun}${count === 1 ? "" : "s"}`;
const clipped = (text, limit) =>
  [...text].length > limit ? `${[...text].slice(0, limit - 1).join("")}…` : text;

const isNamed = (topic) => topic.label !== topic.unnamed;

function topWords(topic, count) {
  const { words, rankings } = data.bars[topic.number];
  return rankings.at(-1).slice(0, count).map((slot) => data.search.words[words[slot]]);
}

const shortName = (topic, count = 3) =>
  isNamed(topic) ? topic.label : topWords(topic, count).join(", ");
const fullName = (topic) => `Topic ${topic.number}: ${shortName(topic, 5)}`;

/** A button that opens a topic. It is about to be redrawn, so focus moves to the topic itself. */
function topicLink(topic, ...children) {
  const onclick = () => openTopic(topic.number);
  const number = html("b", {}, topic.number);
  return button({ class: "link", title: fullName(topic), onclick }, number, " ", children);
}

function figure(name, value, meaning) {
  return html("div", { title: meaning }, html("dt", {}, name), html("dd", {}, value));
}

function flagItem({ name, message }, ...subjects) {
  return html("li", {}, html("span", { class: "flag" }, name), html("span", {}, subjects, message));
}

/** Make a list of buttons one tab stop, in which the arrow keys, Home and End move. */
function moveByArrows(list, onMove = () => {}) {
  list.addEventListener("keydown", (event) => {
    const buttons = [...list.querySelectorAll("button")];
    const at = buttons.indexOf(event.target);
    const goal = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: buttons.length - 1 }[event.key];
    if (goal === undefined) return;
    event.preventDefault();
    if (!buttons[goal]) return;
    event.target.tabIndex = -1;
    buttons[goal].tabIndex = 0;
    buttons[goal].focus();
    onMove(buttons[goal]);
  });
}
