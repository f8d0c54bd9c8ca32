// Keeps the page and its link in step. All of the view is in the link: `#filter=bert&changes=all&series=3f2a`.

const FIRST_CARDS = 12;
const input = document.querySelector("nav input");
const dialog = document.querySelector("dialog");
const sections = [...document.querySelectorAll("section")];
const tablesOf = new Map(); // For each pane that has been shown.
const unfolded = new Set();
let view;
let historyTable;

function changeView(changes, { asStep = false } = {}) {
  for (const [key, value] of Object.entries(changes)) value ? view.set(key, value) : view.delete(key);
  try {
    history[asStep ? "pushState" : "replaceState"](null, "", `#${view}`);
  } catch {
    // A sandboxed preview has no link to keep.
  }
  showView();
}

function showView() {
  const filter = view.get("filter") ?? "";
  const terms = parseFilter(filter);
  if (input.value !== filter) input.value = filter;
  const notice = document.querySelector(".filtered");
  notice.hidden = !terms.length;
  notice.textContent = `Only rows that match: ${filter}. The counts beside the headings are of all rows.`;
  for (const section of sections) showSection(section, terms);
  showSeries(view.get("series"));
}

function showSection(section, terms) {
  const panes = [...section.querySelectorAll(".view")];
  // A summary leaves rows out, so a filter looks at all of them.
  const wanted = view.get(section.id) ?? (terms.length ? "all" : "");
  const pane = panes.find((one) => one.dataset.key === wanted) ?? panes[0];
  for (const one of panes) one.hidden = one !== pane;
  for (const button of section.querySelectorAll(".views button")) button.ariaPressed = button.dataset.view === pane.dataset.key;
  if (!tablesOf.has(pane)) {
    const key = `sort.${section.id}.${pane.dataset.key}`;
    tablesOf.set(pane, [...pane.querySelectorAll(".table")].map((box, at) => new Table(box, `${key}.${at}`)));
  }
  const matching = new Set();
  for (const table of tablesOf.get(pane)) {
    // A card's first table decides, and any other, such as that of causes, goes with it.
    const card = table.box.closest(".card");
    const decides = card.querySelector(".table") === table.box;
    if (table.show(decides ? terms : [], view.get(table.key) ?? "") && decides) matching.add(card);
  }
  const cards = [...pane.querySelectorAll(".card")];
  const kept = cards.filter((card) => !terms.length || matching.has(card));
  const shown = new Set(unfolded.has(pane) ? kept : kept.slice(0, FIRST_CARDS));
  for (const card of cards) card.hidden = !shown.has(card);
  offerCards(pane, kept.length - shown.size, [...shown].at(-1));
  const isEmpty = cards.length > 0 && kept.length === 0;
  section.querySelector(".unmatched").hidden = !isEmpty;
  pane.hidden = isEmpty;
}

function offerCards(pane, count, last) {
  pane.querySelector(".further")?.remove();
  if (!count) return;
  const onclick = () => {
    unfolded.add(pane);
    showView();
  };
  last.after(element("button", `Show ${count.toLocaleString("en")} more`, { className: "link further", onclick }));
}

function showSeries(key) {
  const histories = key ? historyData().sheets : {};
  if (!Object.hasOwn(histories, key)) return dialog.close();
  if (!dialog.open || dialog.dataset.key !== key) openHistory(key, histories[key]);
  historyTable?.show([], view.get(historyTable.key) ?? "");
}

function openHistory(key, markup) {
  const body = dialog.querySelector("div");
  body.innerHTML = markup; // perfdb's own markup, in which the text was escaped.
  const box = body.querySelector(".table");
  historyTable = box && new Table(box, "sort.history");
  dialog.dataset.key = key;
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  watchFigures(body);
}

function followLink() {
  const hash = location.hash.slice(1);
  view = new URLSearchParams(hash.includes("=") || !hash ? hash : { at: hash });
  showView();
}

function scrollToSection() {
  sections.find((section) => section.id === view.get("at"))?.scrollIntoView();
}

function markSection() {
  const atEnd = scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - 2;
  const current = sections.findLast((section) => atEnd || section.getBoundingClientRect().top < 140) ?? sections[0];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${current.id}` ? "true" : null;
}

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey) return;
  const [row, choice, link] = ["tr[data-series]", "[data-view]", "nav a"].map((kind) => event.target.closest(kind));
  if (event.target === dialog) dialog.close();
  if (choice) changeView({ [choice.closest("section").id]: choice.dataset.view });
  if (row || link) event.preventDefault();
  if (row && getSelection().isCollapsed) changeView({ series: row.dataset.series }, { asStep: true });
  if (link) {
    changeView({ at: link.hash.slice(1) });
    scrollToSection();
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === input) return;
  event.preventDefault();
  input.focus();
});
input.addEventListener("input", () => changeView({ filter: input.value }));
dialog.addEventListener("close", () => !dialog.open && view.has("series") && changeView({ series: "" }));
addEventListener("hashchange", followLink);
addEventListener("scroll", markSection, { passive: true });

// Paper has no button for more rows.
addEventListener("beforeprint", () => {
  for (const pane of tablesOf.keys()) unfolded.add(pane);
  showView();
  for (const table of [...tablesOf.values(), historyTable ?? []].flat()) {
    if (!table.more.hidden) table.makeRoom(Math.max(table.room, PRINTED_ROWS));
  }
  drawForPaper();
});

followLink();
scrollToSection();
markSection();
watchFigures(document);
