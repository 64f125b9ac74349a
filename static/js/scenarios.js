// The scenario editor's examples. Ace keeps the replaced text in its undo history.
document.addEventListener("click", ({ target }) => {
  const example = target.closest("[data-example]");
  if (!example) return;
  const area = document.getElementById("id_draft");
  const untouched = [...document.querySelectorAll("[data-example]")].some((each) => each.dataset.example === area.value);
  if (!untouched && area.value.trim() && !confirm("Replace the draft with this example?")) return;
  area.value = example.dataset.example;
  area.dispatchEvent(new Event("input", { bubbles: true }));
});
