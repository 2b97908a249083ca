// The sections on the fit and on the run.

const KL_TERMS = { kl_z: "z", kl_theta: "θ", kl_phi: "φ" };
const { fit, run } = data;
const nats = (value) => fixed(value, fit.unit === "nats" && Math.abs(value) > 100 ? 0 : 3);

function drawFit() {
  drawFlags();
  drawTrace();
  drawKlTerms();
  drawQuality();
}

function drawFitSummary() {
  const passes = fit.stages.length;
  const length = `${fixed(passes, 0)} ${passes === 1 ? "pass" : "passes"}`;
  const history = passes
    ? `The fit ${fit.converged ? "converged" : "stopped"} after ${length}, in ${fixed(fit.seconds, 1)} seconds.`
    : "This model was made elsewhere, so it has no trace.";
  const bound = fit.isVariational
    ? fit.terms && ` Its lower bound on log p(W), in ${fit.unit}:`
    : " It is a point estimate, which has no ELBO or KL terms.";
  show(byId("fit-summary"), history, bound);
  if (!fit.terms) return;
  const costs = Object.entries(KL_TERMS).map(([key, symbol]) => [key, `KL for ${symbol}`]);
  const names = [["elbo", "ELBO"], ["log_likelihood", "expected log-likelihood"], ...costs];
  show(byId("terms"), names.map(([key, name]) => figure(name, nats(fit.terms[key]), key)));
}

function drawFlags() {
  const links = (numbers) =>
    numbers.map((k) => [topicLink(topics[k], numbers.length < 9 && theirs(shortName(topics[k]))), " "]);
  const items = data.flags.map((flag) => flagItem(flag, links(flag.topics)));
  const none = "No flags: no topic is dead, a duplicate of another, or mere background.";
  show(byId("flags"), items.length ? items : html("li", { class: "muted" }, none));
  show(byId("flag-count"), items.length).hidden = !items.length;
}

/** Axes over the passes, with the stages marked. */
function passChart(holder, range, description, right) {
  const ticks = (span, count) => numberTicks(span, count, { least: 1 });
  const x = { range: [0.5, fit.stages.length + 0.5], ticks, title: "pass over the corpus" };
  const chart = frame(holder, { height: 250, x, y: { range, title: fit.unit }, description, right, top: 34 });
  const { top, bottom } = chart.box;
  for (const stage of new Set(fit.stages)) {
    const from = chart.toX(fit.stages.indexOf(stage) + 0.5);
    const to = chart.toX(fit.stages.lastIndexOf(stage) + 1.5);
    const shade = svg("rect", { class: "stage", x: from, y: top, width: to - from, height: bottom - top });
    if (stage === "warm-up") chart.drawing.prepend(shade);
    chart.drawing.append(svg("text", { class: "middle", x: (from + to) / 2, y: top - 5 }, stage));
  }
  return chart;
}

function passLine(chart, values, color) {
  const passes = values.map((_, i) => i + 1);
  line(chart, passes, values, color, (i) => `Pass ${i + 1}: ${nats(values[i])} ${fit.unit}`);
}

function drawTrace() {
  const values = fit.trace.elbo ?? fit.trace.objective;
  byId("trace-panel").hidden = !values;
  if (!values) return;
  const description = `By pass, from ${nats(values[0])} to ${nats(values.at(-1))} ${fit.unit}`;
  passLine(passChart(byId("trace"), padded(extent(values), 0.06), description, 20), values, 0);
  const warmUp = "The warm-up looks for a good basin, and exact passes then maximise the bound. ";
  show(byId("trace-title"), fit.trace.elbo ? "The bound (ELBO)" : "The objective");
  show(
    byId("trace-caption"),
    "Higher is better. ",
    fit.stages.includes("warm-up") && warmUp,
    "It should level off; if it is still rising at the end, allow more passes or lower tol.",
  );
}

function drawKlTerms() {
  byId("kl-panel").hidden = !fit.trace.kl_z;
  if (!fit.trace.kl_z) return;
  const terms = Object.entries(KL_TERMS).map(([key, symbol]) => [symbol, fit.trace[key]]);
  const highest = Math.max(...terms.map(([, values]) => Math.max(...values)));
  const chart = passChart(byId("kl"), [0, 1.06 * highest || 1], "The three KL terms by pass", 20);
  terms.forEach(([, values], color) => passLine(chart, values, color));
  const ends = terms.map(([symbol, values], color) => ({ symbol, color, y: chart.toY(values.at(-1)) }));
  let floor = Infinity;
  for (const { symbol, color, y } of ends.sort((a, b) => b.y - a.y)) {
    floor = Math.min(y + 4, floor - 13);
    const place = { x: chart.box.right + 4, y: floor };
    chart.drawing.append(svg("text", { class: `symbol color-${color}`, ...place }, symbol));
  }
}

function drawQuality() {
  const hasCoherence = "npmi" in topics[0];
  const [key, name] = hasCoherence ? ["npmi", "coherence"] : ["exclusivity", "exclusivity"];
  const range = (column) => padded(extent(topics.map((topic) => topic[column])), 0.08);
  const { drawing, toX, toY } = frame(byId("quality"), {
    height: 250,
    top: 34,
    x: { range: range("entropy"), title: "entropy of the topic’s words (nats)" },
    y: { range: range(key), title: hasCoherence ? "coherence (NPMI)" : name },
    description: `Each topic’s entropy against its ${name}`,
  });
  const dot = (topic) => {
    const kind = topic.number === state.topic ? "chosen" : "";
    const node = bubble(topic, [toX(topic.entropy), toY(topic[key]), topics.length > 60 ? 3.5 : 9], kind);
    node.addEventListener("click", () => openTopic(topic.number));
    return node;
  };
  const others = topics.filter((topic) => topic.number !== state.topic);
  drawing.append(...others.map(dot), dot(topics[state.topic]));
  const meaning = hasCoherence
    ? "high coherence means that its top words turn up together"
    : "high exclusivity means that its top words are its own";
  show(byId("quality-title"), `Entropy and ${name}`);
  show(
    byId("quality-caption"),
    `Low entropy means that a topic rests on few words, and ${meaning}. `,
    "Those at the lower right are vague: try more stop words, or another number of topics.",
  );
}

function drawRun() {
  const read = run.read.length ? run.read : ["This report was made without a corpus."];
  show(byId("read"), read.map((text) => html("li", {}, text)));
  show(byId("preprocessing"), run.preprocessing.map(([name, value]) => figure(name, value)));
  const recipe = (name, code) => code && [html("p", { class: "muted" }, name), html("pre", {}, code)];
  show(byId("repeat"), recipe("In a shell", run.command), recipe("In Python", run.call));
  byId("preprocessing-panel").hidden = !run.preprocessing.length;
  byId("repeat-panel").hidden = !run.command && !run.call;
  show(byId("footer"), `Made by ldavi ${run.version}. Topics are numbered from 0, and logarithms are natural.`);
}
