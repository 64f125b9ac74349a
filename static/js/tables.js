// What every table does: it drops columns of dashes or blanks, labels its cells for a phone, and scrolls by keyboard.
(() => {
  const isBlank = (cell) => ["", "–"].includes(cell.textContent.trim()) && !cell.querySelector("input, select, svg");

  // Other pages of the list may have values, so the link that sorts by them moves to the caption.
  function keepSortLink(table, heading) {
    const caption = table.createCaption();
    caption.append(caption.hasChildNodes() ? ", " : "None on this page. Sort by ", heading.querySelector("a"));
  }

  function dropColumnsOfDashes(table) {
    const [head, ...rows] = table.rows;
    if (!table.tHead || !rows.length || table.querySelector("[rowspan], [colspan]")) return;
    for (const heading of [...head.cells].slice(1)) {
      const cells = rows.map((row) => row.cells[heading.cellIndex]);
      if (!cells.every((cell) => cell && isBlank(cell))) continue;
      if (heading.matches("[data-elsewhere], [aria-sort]")) keepSortLink(table, heading);
      for (const cell of [heading, ...cells]) cell.remove();
    }
  }

  // On a phone, a stacked table has no headings, so a labelled one repeats them in its cells.
  function labelCells(table) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".sr-only") ? "" : cell.textContent));
    for (const cell of table.querySelectorAll("tbody td:not(:first-child)")) {
      if (isBlank(cell)) cell.classList.add("wide-only");
      else if (headings[cell.cellIndex]) cell.dataset.label = headings[cell.cellIndex];
    }
  }

  function tidy() {
    document.querySelectorAll(".table-wrap > table").forEach(dropColumnsOfDashes);
    document.querySelectorAll("table.labelled").forEach(labelCells);
  }
  tidy();
  document.addEventListener("htmx:afterSwap", tidy);

  function markScrollers() {
    for (const region of document.querySelectorAll(".table-wrap, pre")) {
      if (region.scrollWidth > region.clientWidth || region.scrollHeight > region.clientHeight) region.tabIndex = 0;
    }
  }
  for (const name of ["load", "resize", "toggle", "htmx:afterSettle"]) addEventListener(name, markScrollers, true);
})();
