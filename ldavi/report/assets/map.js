// The map of topics. Everything that it does, the list does by keyboard.

function drawMap() {
  const size = byId("map").clientWidth;
  const scale = size / 2 - 2;
  const place = ({ circle: [x, y, r] }) => [size / 2 + scale * x, size / 2 - scale * y, scale * r];
  const chosen = topics[state.topic];
  const shares = topicsOfWord(state.word);
  const near = shares ? [] : chosen.neighbours.map(([number]) => number);
  const bubbles = topics.map((topic) => {
    const share = shares?.get(topic.number) ?? 0;
    const kind = topic === chosen ? "chosen" : near.includes(topic.number) ? "near" : "";
    const depth = share && 12 + (38 * share) / Math.max(...shares.values());
    return bubble(topic, place(topic), shares && kind ? "ringed" : kind, depth);
  });
  const label = `Map of ${counted(topics.length, "topic")}, which the table below also lists`;
  const attributes = { viewBox: `0 0 ${size} ${size}`, role: "img", "aria-label": label };
  show(byId("map"), svg("svg", attributes, bubbles));
  const area = "share" in chosen ? "Area is share of tokens. " : "";
  const shade = shares ? "Shaded topics use the word." : "Close topics use like words.";
  show(byId("map-caption"), area, shade);
}

function bubble(topic, [x, y, r], kind, depth) {
  const size = Math.min(Math.max(0.5 * r, 8.5), 11);
  const word = r > 13 && fitting(isNamed(topic) ? topic.label : keyword(topic), (2 * r - 2) / size);
  const attributes = { class: `bubble ${kind}`, "data-topic": topic.number };
  const text = (content, dy, more) => svg("text", { x, y: y + dy, "font-size": size, ...more }, content);
  const digits = { class: "digits", "font-size": Math.min(word ? size : 10.5, 1.05 * r) };
  return svg(
    "g",
    { ...attributes, onclick: () => chooseTopic(topic.number) },
    svg("title", {}, fullName(topic)),
    svg("circle", { cx: x, cy: y, r, style: depth ? `--depth: ${depth}%` : null }),
    r > 5.5 && text(topic.number, word ? -0.75 * size : 0, digits),
    word && text(word, 0.35 * size, { lang: data.run.language }),
  );
}

/** The most relevant of the five top words: the first alone is often shared by several topics. */
function keyword(topic) {
  const { words, rankings } = data.bars[topic.number];
  const top = rankings.at(-1).slice(0, 5);
  const slot = rankings[Math.floor(rankings.length / 2)].find((each) => top.includes(each));
  return data.search.words[words[slot ?? top[0]]];
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `10px ${getComputedStyle(document.body).fontFamily}`;

/** As much of a name as fits in `width` ems; nothing where that would be too little to read. */
function fitting(text, width) {
  for (let limit = 18; limit > 3; limit--) {
    if (ruler.measureText(clipped(text, limit)).width <= 10 * width) return clipped(text, limit);
  }
  return "";
}
