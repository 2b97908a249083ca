// Choosing a topic, and the first drawing of the page.

function drawTopic() {
  drawName();
  drawFigures();
  drawBars();
  drawTrend();
  drawNeighbours();
  drawQuotes();
  drawMap();
}

function chooseTopic(number) {
  state.topic = number;
  drawTopic();
  markList();
  drawQuality();
}

/** Choose a topic from elsewhere on the page, and take the reader to it. */
function openTopic(number) {
  chooseTopic(number);
  byId("detail").focus({ preventScroll: true });
  if (byId("detail").getBoundingClientRect().top < 0) byId("detail").scrollIntoView();
}

function drawMasthead() {
  const hasQuotes = data.quotes?.some((quotes) => quotes.length);
  const warning = "This page quotes documents. Share it as you would share them.";
  show(byId("sizes"), run.sizes.map((size) => size.replace(" ", "\u00a0")).join(" · "));
  show(byId("notice"), hasQuotes ? warning : "This page quotes no documents.");
  for (const link of document.querySelectorAll("[data-goto]")) {
    link.addEventListener("click", () => {
      byId(link.dataset.goto).focus({ preventScroll: true });
      byId(link.dataset.goto).scrollIntoView();
    });
  }
}

let drawnWidth = 0;

/** Charts need a width, which a notebook's frame lacks while it is hidden. */
function drawAtNewWidth() {
  const width = byId("topics").clientWidth;
  if (width === drawnWidth || width < 100) return;
  drawnWidth = width;
  drawTopic();
  drawFit();
}

drawMasthead();
drawTrendChoices();
drawFitSummary();
drawRun();
drawList();
drawAtNewWidth();
new ResizeObserver(() => requestAnimationFrame(drawAtNewWidth)).observe(byId("topics"));
