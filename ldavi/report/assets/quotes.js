// The chosen topic's best documents, with their words coloured by q(z).

function drawQuotes() {
  const quotes = data.quotes?.[state.topic] ?? [];
  byId("documents").hidden = !quotes.length;
  show(byId("quotes"), quotes.map(quote));
}

function quote({ id, details, tokens, topics: mix, isText, pieces }) {
  const about = [...details, counted(tokens, "token"), !isText && "commonest words"];
  const source = about.filter(Boolean).map((text) => [" · ", theirs(text)]);
  const body = pieces.map((piece) => (typeof piece === "string" ? piece : marked(piece, mix)));
  return html(
    "li",
    {},
    html("p", { class: "source" }, html("b", {}, theirs(id)), source),
    html("blockquote", { lang: data.run.language, dir: "auto", class: isText ? null : "bag" }, body),
    html("p", { class: "legend" }, mix.map(mixKey)),
  );
}

function marked([text, color, q], mix) {
  const title = `q(z = ${mix[color][0]}) = ${fixed(q / 100, 2)}`;
  return html("mark", { class: `color-${color}`, style: `--q: ${q}%`, title }, text);
}

function mixKey([number, weight], color) {
  const swatch = html("mark", { class: `color-${color}`, style: "--q: 100%" }, percent(weight, 0));
  const name = color ? topicLink(topics[number], theirs(shortName(topics[number], 2))) : "this topic";
  return html("span", {}, swatch, " ", name);
}
