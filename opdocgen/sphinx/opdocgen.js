// Gives each kernel matrix a box to scroll in, and a filter by name and type. Gives each example a button to copy it.
"use strict";

function addFilter(table) {
  const types = [...table.tHead.rows[0].cells].slice(2).map((cell) => cell.textContent.trim());
  // An operator's name stands only in the first of its rows.
  const groups = [];
  for (const row of table.tBodies[0].rows) {
    if (row.cells[0].textContent.trim()) groups.push([]);
    groups.at(-1).push(row);
  }
  const name = Object.assign(document.createElement("input"), { type: "search", placeholder: "Operator" });
  name.setAttribute("aria-label", "Filter by name");
  const type = document.createElement("select");
  type.setAttribute("aria-label", "Filter by a type that runs");
  type.append(new Option("Any type", ""), ...types.map((each, column) => new Option(each, column + 2)));
  const controls = Object.assign(document.createElement("p"), { className: "onnx-filter" });
  controls.append(name, " ", type);
  controls.addEventListener("input", () => {
    for (const rows of groups) {
      const hasName = rows[0].cells[0].textContent.toLowerCase().includes(name.value.trim().toLowerCase());
      const hasType = !type.value || /[✓fcp]/.test(rows[0].cells[type.value].textContent); // the first row is the main variable
      for (const row of rows) row.hidden = !(hasName && hasType);
    }
  });
  const box = Object.assign(document.createElement("div"), { className: "onnx-scroll", tabIndex: 0 });
  table.before(controls, box);
  box.append(table);
}

// What is copied must run, so each example after the reference, or the fold of imports and helpers, takes those along.
function addCopyButtons(operator) {
  const setup = [];
  for (const pre of operator.querySelectorAll(".highlight-python pre")) {
    const fold = pre.closest("details")?.querySelector("summary").textContent;
    const source = [...setup, pre.textContent].join("\n\n");
    if (pre.closest(".onnx-setup") || fold?.startsWith("Run this first")) setup.push(pre.textContent);
    const button = Object.assign(document.createElement("button"), { type: "button", className: "onnx-copy", textContent: "Copy" });
    button.addEventListener("click", () => navigator.clipboard.writeText(source).then(() => (button.textContent = "Copied")));
    button.addEventListener("blur", () => (button.textContent = "Copy"));
    pre.closest(".highlight-python").before(button);
  }
}

// An operator's page is in no sidebar, so its domain is shown as the current entry in its place.
function markDomain(trail) {
  const entries = [...document.querySelectorAll("li[class*=toctree-l] > a")].filter((each) => !each.closest(".toctree-wrapper"));
  const [top, domain] = [...trail.querySelectorAll("a")].map((step) => entries.filter((each) => each.href === step.href));
  // A theme that folds its sidebar lists only the top.
  for (const link of domain.length ? domain : top) {
    link.classList.add("current");
    link.parentElement.classList.add("current-page", "active");
    for (let item = link.parentElement; item; item = item.parentElement.closest("li")) {
      item.classList.add("current");
      for (const toggle of item.querySelectorAll(":scope > input[type=checkbox], :scope > details")) toggle.checked = toggle.open = true;
    }
  }
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".onnx-trail").forEach(markDomain);
  document.querySelectorAll("table.onnx-matrix").forEach(addFilter);
  if (navigator.clipboard) document.querySelectorAll("dl.onnx").forEach(addCopyButtons);
});
