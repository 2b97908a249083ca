// The chosen topic: its figures, words, prevalence and neighbours.

const FIGURES = [
  ["share", "of all tokens", percent, "The share of tokens that q(z) gives this topic"],
  ["npmi", "coherence (NPMI)", (v) => fixed(v, 2), "From −1 to 1: whether its top words meet in documents"],
  ["exclusivity", "exclusivity", (v) => fixed(v, 2), "From 0 to 1: how far its top words are its own"],
  ["entropy", "entropy (nats)", (v) => fixed(v, 2), "Low for a topic that rests on few words"],
  ["effective_words", "effective words", (v) => fixed(v, 0), "exp(entropy)"],
  ["kl_phi", "KL from prior (nats)", (v) => fixed(v, 0), "KL(q(φ) ‖ p(φ)), its term in the bound"],
];

const flagsOf = (topic) => data.flags.filter((flag) => flag.topics.includes(topic.number));

function drawFigures() {
  const topic = topics[state.topic];
  const known = FIGURES.filter(([key]) => key in topic);
  show(byId("figures"), known.map(([key, name, as, meaning]) => figure(name, as(topic[key]), meaning)));
  show(byId("topic-flags"), flagsOf(topic).map((flag) => flagItem(flag)));
}

function drawBars() {
  const weight = byId("relevance").valueAsNumber;
  const { words, inTopic, overall, rankings } = data.bars[state.topic];
  const slots = rankings[Math.round(weight * (rankings.length - 1))];
  const longest = Math.max(...slots.flatMap((slot) => [inTopic[slot], overall[slot]]));
  const bar = (share, kind) => html("i", { class: kind, style: `width: ${(100 * share) / longest}%` });
  const row = (slot, rank) => {
    const word = data.search.words[words[slot]];
    const attributes = { tabindex: rank ? -1 : 0, title: `Find the topics of “${word}”` };
    return button(
      { ...attributes, onclick: () => searchFor(word) },
      theirs(word, "word"),
      html("span", { class: "track" }, bar(inTopic[slot], "bar"), bar(overall[slot], "overall")),
      html("span", { class: "value" }, percent(inTopic[slot], longest < 0.002 ? 3 : 2)),
    );
  };
  show(byId("bars"), slots.map((slot, rank) => html("li", {}, row(slot, rank))));
  show(byId("relevance-value"), fixed(weight, 1));
}

function drawNeighbours() {
  const row = ([number, similarity]) => [
    topicLink(topics[number], theirs(shortName(topics[number], 5))),
    html("span", { class: "value" }, fixed(similarity, 2)),
  ];
  byId("nearby").hidden = topics.length < 2;
  show(byId("neighbours"), topics[state.topic].neighbours.map((pair) => html("li", {}, row(pair))));
}

function drawTrendChoices() {
  const choice = ({ column }, index) => {
    const onclick = () => {
      state.trend = index;
      drawTrend();
    };
    return button({ class: "chip", onclick }, theirs(column));
  };
  byId("prevalence").hidden = !data.trends.length;
  show(byId("trend-choices"), data.trends.map(choice));
}

function drawTrend() {
  const trend = data.trends[state.trend];
  if (!trend) return;
  const points = trend.groups.map((group, i) => {
    const [mean, lower, upper] = ["prevalence", "lower", "upper"].map((key) => trend[key][state.topic][i]);
    const text = `${percent(mean)} (${percent(lower)} to ${percent(upper)})`;
    return { group, mean, lower, upper, text: `${text}, ${counted(trend.sizes[i], "document")}` };
  });
  const isScale = trend.kind === "dates" || trend.kind === "numbers";
  (isScale ? drawBand : drawGroups)(trend, points, Math.max(...points.map((p) => p.upper), 0.001));
  [...byId("trend-choices").children].forEach((choice, index) =>
    choice.setAttribute("aria-pressed", index === state.trend),
  );
  const sample = trend.sample && ` From a sample of ${counted(trend.sample, "document")}.`;
  show(byId("trend-caption"), "Mean share of a document, with a 95% bootstrap interval.", sample);
}

function drawBand({ column, kind, isBinned }, points, highest) {
  points.sort((a, b) => a.group - b.group);
  const xs = points.map((point) => point.group);
  const isYear = xs.every((x) => x >= 1000 && x <= 2200);
  const format = isYear ? (value) => value.toFixed(0) : fixed;
  const ticks = (range, count) => numberTicks(range, count, { format, least: isYear ? 1 : 0 });
  const name = (x) => (kind === "dates" ? dateText(x) : isYear ? format(x) : +x.toPrecision(6));
  const describe = (i) => `${isBinned ? "Around " : ""}${name(xs[i])}: ${points[i].text}`;
  const peak = points.findIndex(({ mean }) => points.every((other) => other.mean <= mean));
  const chart = frame(byId("trend"), {
    height: 196,
    right: kind === "dates" ? 30 : 14,
    x: { range: padded(extent(xs), 0.02, 0), ticks: kind === "dates" ? dateTicks : ticks },
    y: { range: [0, 1.04 * highest], ticks: percentTicks },
    description: `Prevalence by ${column}. Highest: ${describe(peak)}`,
  });
  const edge = (key) => points.map((point) => [chart.toX(point.group), chart.toY(point[key])]);
  const outline = through([...edge("upper"), ...edge("lower").reverse()]);
  chart.drawing.append(svg("polygon", { class: "band", points: outline }));
  line(chart, xs, points.map((point) => point.mean), 0, describe);
}

function drawGroups({ kind }, points, highest) {
  if (kind === "names") points.sort((a, b) => b.mean - a.mean);
  const along = (share) => `${(100 * share) / highest}%`;
  const row = ({ group, mean, lower, upper, text }) =>
    html(
      "li",
      { title: `${group}: ${text}` },
      theirs(group, "word"),
      html(
        "span",
        { class: "track" },
        html("i", { class: "bar", style: `width: ${along(mean)}` }),
        html("i", { class: "interval", style: `left: ${along(lower)}; width: ${along(upper - lower)}` }),
      ),
      html("span", { class: "value" }, percent(mean)),
    );
  show(byId("trend"), html("ol", { class: "groups" }, points.map(row)));
}

byId("relevance").addEventListener("input", drawBars);
moveByArrows(byId("bars"));
