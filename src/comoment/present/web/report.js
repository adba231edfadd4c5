// Brings a report to life: paints its charts, and sorts its tables.
import { paint } from "./painter.js";

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {HTMLTableCellElement} heading */
function sortByColumn(heading) {
  const table = /** @type {HTMLTableElement} */ (heading.closest("table"));
  const numeric = heading.classList.contains("n");
  const rising = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
  for (const other of table.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
  const cells = [...table.tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
  // Cells with no number stay at the bottom, whichever way the rest are sorted.
  const [blank, filled] = [true, false].map((wanted) =>
    cells.filter((cell) => (numeric && !cell.dataset.value) === wanted),
  );
  filled.sort((one, other) => {
    const order = numeric
      ? Number(one.dataset.value) - Number(other.dataset.value)
      : collator.compare(one.textContent ?? "", other.textContent ?? "");
    return rising ? order : -order;
  });
  table.tBodies[0].append(...[...filled, ...blank].flatMap((cell) => cell.parentElement ?? []));
}

const sharedLists = JSON.parse(document.getElementById("shared")?.textContent ?? "");

for (const figure of document.querySelectorAll("figure")) {
  const holder = /** @type {HTMLElement} */ (figure.firstElementChild);
  const versions = JSON.parse(holder.textContent ?? "", (_, value) =>
    value?.shared === undefined ? value : sharedLists[value.shared],
  );
  const menu = figure.querySelector("select");
  const show = () => paint(holder, versions[menu?.selectedIndex ?? 0]);
  menu?.addEventListener("change", show);
  show();
}
for (const heading of document.querySelectorAll("th")) {
  heading.querySelector("button")?.addEventListener("click", () => sortByColumn(heading));
}
