// Draws the page's charts. Their data is parsed, and Vega started, only after the page is on the screen.

const once = (make) => {
  let made;
  return () => (made ??= make());
};
const pageData = once(() => JSON.parse(document.getElementById("data").textContent));
// Most of a large page, and needed only once a history is opened. Its charts are numbered on from the others.
const historyData = once(() => JSON.parse(document.getElementById("history-data").textContent));
const vegaEmbedder = once(() => {
  const script = document.createElement("script");
  script.textContent = document.getElementById("vega").textContent;
  document.head.append(script);
  return window.vegaEmbed;
});

const PAPER_WIDTH = 900; // More than a sheet has, so that the chart shrinks along with the text.
const drawings = new Map(); // For each figure that was drawn: its width, and the promise of its Vega view.

function draw(figure, width = figure.clientWidth) {
  const earlier = drawings.get(figure);
  if (!width || earlier?.width === width) return;
  const view = (async () => {
    (await earlier?.view)?.finalize();
    return embed(figure, width);
  })();
  drawings.set(figure, { width, view });
}

async function embed(figure, width) {
  const { specs, charts, axes, ticks } = pageData();
  const number = Number(figure.dataset.chart);
  const chart = structuredClone(charts[number] ?? historyData().charts[number - charts.length]);
  chart.ticks = axes[chart.axis]?.map((at) => ticks[at]);
  const spec = structuredClone(specs[chart.kind]);
  spec.width = width;
  spec.signals.unshift({ name: "chart", value: chart });
  if (figure.closest("dialog")) spec.height *= 1.5;
  // With `ast`, Vega interprets its expressions, so the page's policy can forbid eval.
  const options = { mode: "vega", renderer: "svg", ast: true, actions: false, tooltip: false, defaultStyle: false };
  const { view } = await vegaEmbedder()(figure.querySelector(".plot"), spec, options);
  const caption = figure.querySelector("figcaption");
  caption.textContent = view.signal("readout");
  view.addSignalListener("readout", (_, text) => (caption.textContent = text));
  return view;
}

const near = new Set();
const drawNear = () => requestAnimationFrame(() => setTimeout(() => near.forEach((figure) => draw(figure))));
const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
    drawNear();
  },
  { rootMargin: "400px" },
);

function watchFigures(within) {
  within.querySelectorAll("figure").forEach((figure) => nearness.observe(figure));
}

function drawForPaper() {
  for (const figure of document.querySelectorAll("figure")) if (!figure.closest("[hidden]")) draw(figure, PAPER_WIDTH);
}

addEventListener("resize", drawNear);
addEventListener("afterprint", drawNear);
