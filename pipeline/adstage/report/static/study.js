"use strict";

const collator = new Intl.Collator("en", { numeric: true });
const PRINTED_ROWS = 300;
const DIAGNOSES = ["CN", "EMCI", "MCI", "LMCI", "AD"];

/** What a cell sorts by: a number, a diagnosis's rank or its text; null if it is empty. */
function sortKey(cell) {
  const text = cell.dataset.key ?? cell.textContent.trim();
  if (["", "–", "not staged"].includes(text)) return null;
  if (cell.dataset.key || cell.matches(".number")) return Number(text.replace("−", "-").replaceAll(",", ""));
  return cell.cellIndex > 0 && DIAGNOSES.includes(text) ? DIAGNOSES.indexOf(text) : text;
}

/** Items that can be searched and sorted, of which only the first few are laid out. */
class List {
  constructor(root) {
    this.root = root;
    this.body = root.querySelector(".items");
    this.items = this.matches = [...this.body.children];
    this.step = this.limit = Number(root.dataset.step);
    this.input = root.querySelector("input");
    this.input.addEventListener("input", () => this.search(this.input.value));
    root.querySelector(".more").addEventListener("click", ({ target }) => {
      if (target.value) this.show(target.value === "all" ? Infinity : this.limit + 100);
    });
    for (const heading of root.querySelectorAll("thead th")) {
      heading.addEventListener("click", () => this.sort(heading));
    }
  }

  search(query) {
    this.input.value = query;
    this.show(this.step);
  }

  show(limit) {
    const words = this.input.value.toLowerCase().split(/\s+/);
    this.limit = limit;
    this.matches = this.items.filter((item) => {
      const text = item.textContent.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const shown = this.matches.slice(0, limit);
    for (const item of shown) item.hidden = false;
    this.body.replaceChildren(...shown);
    for (const image of this.body.querySelectorAll("img:not([src])")) image.src = image.dataset.src;
    const counts = [shown.length, this.matches.length].map((count) => count.toLocaleString("en"));
    this.root.querySelector(".count output").value = `Showing ${counts.join(" of ")}`;
    this.root.querySelector(".more").hidden = shown.length === this.matches.length;
  }

  sort(heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const keys = new Map(this.items.map((row) => [row, sortKey(row.cells[heading.cellIndex])]));
    this.items.sort((first, second) => {
      const [a, b] = [keys.get(first), keys.get(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
    });
    this.show(this.limit);
  }
}

/** Shows a gallery's scans at full size, one after another. */
function connectViewer(viewer, gallery) {
  let place = 0;
  const open = (index) => {
    const figure = gallery.matches[index];
    if (!figure) return;
    place = index;
    const link = figure.querySelector(".picture");
    viewer.querySelector("img").src = link.href;
    viewer.querySelector(".reason").textContent = link.title;
    viewer.querySelector(".caption").replaceChildren(...figure.querySelector("figcaption").cloneNode(true).children);
    viewer.querySelector("output").value = `${index + 1} of ${gallery.matches.length}`;
    if (!viewer.open) viewer.showModal();
  };
  gallery.body.addEventListener("click", (event) => {
    if (!event.target.closest(".picture")) return;
    event.preventDefault();
    open(gallery.matches.indexOf(event.target.closest("figure")));
  });
  viewer.addEventListener("click", ({ target }) => {
    if (target.matches("button[value]")) open(place + Number(target.value));
  });
  document.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (viewer.open && step) open(place + step);
  });
}

const lists = new Map([...document.querySelectorAll(".list")].map((root) => [root.closest("section").id, new List(root)]));
if (lists.has("registrations")) connectViewer(document.querySelector(".viewer"), lists.get("registrations"));

for (const link of document.querySelectorAll("[data-search]")) {
  link.addEventListener("click", () => lists.get(link.hash.slice(1)).search(link.dataset.search));
}

// Paper cannot be searched, so it gets more of each table; a long gallery would only spend ink.
const tables = [...lists.values()].filter((list) => list.body.matches("tbody"));
addEventListener("beforeprint", () => {
  for (const list of tables) {
    const limit = list.limit;
    list.show(Math.max(limit, PRINTED_ROWS));
    addEventListener("afterprint", () => list.show(limit), { once: true });
  }
});

const tabs = document.querySelectorAll("[role=tab]");
for (const chosen of tabs) {
  chosen.addEventListener("click", () => {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  });
}
