const MOST_PRINTED_COLUMNS = 11;

// A narrow screen shows each row as a card, so each cell needs its column's name.
for (const table of document.querySelectorAll("table")) {
  const names = [...table.tHead.rows[0].cells].map(head => head.textContent.trim());
  table.classList.toggle("wide", names.length > MOST_PRINTED_COLUMNS);
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.cells) cell.dataset.label = names[cell.cellIndex];
  }
}

// Cells that have a value sort by it, with the unknown ones last. Any others sort as text.
function compareCells(one, other, sign) {
  if (!("value" in one.dataset)) return sign * one.textContent.localeCompare(other.textContent, "en", {numeric: true});
  const x = parseFloat(one.dataset.value);
  const y = parseFloat(other.dataset.value);
  return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const head = button.parentElement;
    const body = head.closest("table").tBodies[0];
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of head.parentElement.children) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const column = head.cellIndex;
    body.append(...[...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], sign)));
  });
}

for (const view of document.querySelectorAll(".query-view")) {
  const input = view.querySelector("input");
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    for (const row of view.querySelector("tbody").rows) {
      const queries = [...row.querySelectorAll(".query")];
      row.hidden = !queries.some(query => query.textContent.toLowerCase().includes(wanted));
    }
  });
}

let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of openedToPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedToPrint) details.open = false;
});
