// Sorts and filters the list of documents. The web app sends "rowsadded" when it adds rows.
(() => {
  const list = document.getElementById("list");
  const body = list.tBodies[0];
  const headers = [...list.tHead.rows[0].cells];
  const nameFilter = document.getElementById("name-filter");
  const outcomeInputs = [...document.querySelectorAll("#outcome-filter input")];
  const collator = new Intl.Collator(undefined, { numeric: true });
  // The history entry keeps the state, so that it survives a visit to a document.
  const state = { column: null, sign: 1, outcome: "", name: "", ...history.state };

  const getName = row => row.querySelector("a").textContent;

  function compareRows(a, b) {
    if (state.column === null) return a.dataset.number - b.dataset.number;
    if (state.column === 0) return collator.compare(getName(a), getName(b));
    return a.cells[state.column].dataset.value - b.cells[state.column].dataset.value;
  }

  function sortRows() {
    headers.forEach((header, column) => {
      if (column !== state.column) header.removeAttribute("aria-sort");
      else header.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
    });
    const focused = document.activeElement;
    body.append(...[...body.rows].sort((a, b) => state.sign * compareRows(a, b)));
    if (body.contains(focused)) focused.focus({ preventScroll: true }); // moving a row blurs it
  }

  function filterRows() {
    const rows = [...body.rows];
    const hasOutcome = (row, outcome) => !outcome || row.dataset.outcome === outcome;
    for (const input of outcomeInputs) {
      const count = rows.filter(row => hasOutcome(row, input.value)).length;
      input.checked = input.value === state.outcome;
      input.parentElement.hidden = !count && !input.checked && input.value !== "";
      input.nextElementSibling.textContent = count;
    }
    const query = state.name.trim().toLowerCase();
    for (const row of rows) {
      row.hidden = !hasOutcome(row, state.outcome) || !getName(row).toLowerCase().includes(query);
    }
    const visibleCount = rows.filter(row => !row.hidden).length;
    document.getElementById("filter-status").textContent =
      visibleCount < rows.length ? `Showing ${visibleCount} of ${rows.length}.` : "";
  }

  function updateList(changes = {}) {
    Object.assign(state, changes);
    sortRows();
    filterRows();
  }

  function saveState(changes) {
    updateList(changes);
    history.replaceState(state, "");
  }

  headers.forEach((header, column) => header.addEventListener("click", () => {
    saveState({ column, sign: column === state.column ? -state.sign : 1 });
  }));
  for (const input of outcomeInputs) {
    input.addEventListener("change", () => saveState({ outcome: input.value }));
  }
  nameFilter.addEventListener("input", () => saveState({ name: nameFilter.value }));
  list.addEventListener("rowsadded", () => updateList());
  nameFilter.value = state.name;
  updateList();
})();
