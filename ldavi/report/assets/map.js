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
  const word = fitting(shortName(topic, 1), 2 * r - 2);
  const attributes = { class: `bubble ${kind}`, "data-topic": topic.number };
  const style = `font-size: ${Math.min(11, 1.05 * r)}px`;
  return svg(
    "g",
    { ...attributes, onclick: () => chooseTopic(topic.number) },
    svg("title", {}, fullName(topic)),
    svg("circle", { cx: x, cy: y, r, style: depth ? `--depth: ${depth}%` : null }),
    r > 5.5 && svg("text", { class: "digits", x, y: word ? y - 6 : y, style }, topic.number),
    word && svg("text", { x, y: y + 6, lang: data.run.language }, word),
  );
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `10px ${getComputedStyle(document.body).fontFamily}`;

/** As much of a name as fits in `width` pixels; nothing where that would be too little to read. */
function fitting(text, width) {
  for (let limit = 18; width > 30 && limit > 2; limit--) {
    if (ruler.measureText(clipped(text, limit)).width <= width) return clipped(text, limit);
  }
  return "";
}
