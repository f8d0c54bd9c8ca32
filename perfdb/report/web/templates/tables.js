// Filters and sorts a table. Only the rows that are shown are in the document.

const MORE_ROWS = 200;
const PRINTED_ROWS = 300;
const LONGEST_LABEL = 8;
const byText = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// `bert h100,a100 -memory "b1"`: every word must be found. Commas mean or, a minus not, and quotes a whole word.
function parseFilter(text) {
  const words = text.toLowerCase().replace(/[“”]/g, '"').match(/-?"[^"]+"|[^\s"]+/g) ?? [];
  return words.flatMap((word) => {
    const negated = word.startsWith("-");
    const body = word.slice(Number(negated));
    const choices = body.startsWith('"') ? [` ${body.slice(1, -1)} `] : body.split(",").filter(Boolean);
    return choices.length ? [{ negated, isIn: (words) => choices.some((choice) => words.includes(choice)) }] : [];
  });
}

class Table {
  constructor(box, key) {
    this.box = box;
    this.key = key;
    this.body = box.querySelector("tbody");
    this.heads = [...box.querySelectorAll("th")];
    this.titles = this.heads.map((head) => head.textContent);
    this.rows = [...this.body.rows];
    this.unparsed = box.querySelector("script");
    this.more = box.querySelector(".more");
    this.room = this.firstRoom = this.rows.length;
    this.words = new Map();
    this.heads.forEach((head, at) => {
      if (head.textContent) head.replaceChildren(element("button", head.textContent, { onclick: () => this.sortBy(at) }));
    });
    if (this.unparsed) this.offerMore();
    this.prepare();
  }

  allRows() {
    if (this.unparsed) {
      // The markup is perfdb's own, and the text in it was escaped when the page was written.
      const parsed = element("template", "", { innerHTML: this.unparsed.textContent });
      this.rows = this.rows.concat([...parsed.content.children]);
      this.unparsed = null;
    }
    return this.rows;
  }

  // A click sorts upward, a second downward, and a third brings back the first order.
  sortBy(column) {
    const next = { [`${column}up`]: `${column}down`, [`${column}down`]: "" }[view.get(this.key)] ?? `${column}up`;
    changeView({ [this.key]: next });
  }

  // Shows the rows that match, and gives their count.
  show(terms, order) {
    const asked = `${terms.length && view.get("filter")}|${order}|${this.room}`;
    if (asked === (this.asked ?? `0||${this.firstRoom}`)) return this.matched ?? this.rows.length;
    const rows = this.sorted(this.allRows().filter((row) => this.matches(row, terms)), order);
    this.body.replaceChildren(...rows.slice(0, this.room));
    this.prepare();
    this.more.hidden = rows.length <= this.room;
    this.more.textContent = `${this.room.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
    this.offerMore();
    const total = this.box.querySelector("tfoot");
    if (total) total.hidden = rows.length < this.rows.length;
    this.asked = asked;
    this.last = [terms, order];
    return (this.matched = rows.length);
  }

  makeRoom(room) {
    this.room = room;
    this.show(...(this.last ?? [[], ""]));
  }

  offerMore() {
    this.more.append(element("button", "Show more", { className: "link", onclick: () => this.makeRoom(this.room + MORE_ROWS) }));
  }

  matches(row, terms) {
    if (!terms.length) return true;
    if (!this.words.has(row)) {
      const names = [...row.cells].filter((cell) => !cell.classList.contains("number")).map((cell) => cell.textContent);
      this.words.set(row, ` ${names.join(" ")} ${row.dataset.words ?? ""} `.toLowerCase());
    }
    // A word may also stand above the row: in its card's heading, or over a grid's column.
    this.above ??= this.wordsAbove();
    const own = this.words.get(row);
    return terms.every(({ negated, isIn }) => (negated ? !isIn(own) : isIn(own) || isIn(this.above)));
  }

  wordsAbove() {
    const heading = this.box.closest(".card")?.querySelector("h3")?.textContent ?? "";
    const lead = this.box.closest(".view")?.querySelector(":scope > .aside:first-child:has(> .strong)")?.textContent ?? "";
    const columns = this.box.classList.contains("grid") ? this.titles : [];
    return ` ${lead} ${heading} ${columns.join(" ")} `.toLowerCase().replace(/[\s,]+/g, " ");
  }

  // Cells with nothing to sort by come last, either way.
  sorted(rows, order) {
    const [, column, way] = /^(\d+)(up|down)$/.exec(order) ?? [];
    this.heads.forEach((head, at) => (head.ariaSort = `${at}` !== column ? null : way === "up" ? "ascending" : "descending"));
    if (!this.heads[column]) return rows;
    const byNumber = rows.some((row) => row.cells[column].dataset.number);
    const keyed = rows.map((row) => [byNumber ? row.cells[column].dataset.number : row.cells[column].textContent, row]);
    const sign = way === "up" ? 1 : -1;
    keyed.sort(([a], [b]) => !a - !b || (a && b ? sign * (byNumber ? a - b : byText(a, b)) : 0));
    return keyed.map(([, row]) => row);
  }

  // Makes each name a link that a keyboard can reach. A phone also labels the figures, and says a name only once.
  prepare() {
    let previous;
    for (const row of this.body.rows) {
      for (const cell of row.querySelectorAll(".number")) {
        const title = this.titles[cell.cellIndex];
        if (title.length <= LONGEST_LABEL) cell.dataset.title = title;
      }
      const name = row.querySelector(".name");
      if (!name) continue;
      row.classList.toggle("again", name.textContent === previous);
      previous = name.textContent;
      if (row.dataset.series) name.replaceChildren(element("a", previous, { href: `#series=${row.dataset.series}` }));
    }
  }
}
