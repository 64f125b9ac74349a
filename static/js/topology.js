// Pointing at a pod, or at anything it holds, lights up all that it holds. A click or Enter keeps it lit.
(() => {
  if (window.stowplanTopology) return;
  window.stowplanTopology = true;

  const kept = new WeakMap();
  const scopeOf = (element) => element.closest("[data-node-page]") || element.closest(".node-drawing");
  const holding = (event) => event.target.closest?.("[data-pods]");

  function light(scope, pods) {
    const wanted = (pods || kept.get(scope) || "").split(" ").filter(Boolean);
    scope.classList.toggle("lighting", wanted.length > 0);
    for (const element of scope.querySelectorAll("[data-pods]")) {
      element.classList.toggle("lit", element.dataset.pods.split(" ").some((pod) => wanted.includes(pod)));
    }
  }

  function keep(scope, pods) {
    kept.set(scope, pods);
    for (const button of scope.querySelectorAll(".pod[data-pods]")) {
      button.setAttribute("aria-pressed", button.dataset.pods === pods);
    }
    light(scope, pods);
  }

  function toggle(element) {
    const scope = scopeOf(element);
    keep(scope, kept.get(scope) === element.dataset.pods ? "" : element.dataset.pods);
  }

  for (const [name, entering] of [["pointerover", true], ["focusin", true], ["pointerout", false], ["focusout", false]]) {
    document.addEventListener(name, (event) => {
      const element = holding(event);
      if (element && scopeOf(element)) light(scopeOf(element), entering ? element.dataset.pods : "");
    });
  }

  document.addEventListener("click", (event) => {
    if (holding(event)?.closest(".drawing")) toggle(holding(event));
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      for (const scope of document.querySelectorAll(".lighting")) keep(scope, "");
    } else if ((event.key === "Enter" || event.key === " ") && event.target.matches(".drawing .pod")) {
      event.preventDefault();
      toggle(event.target);
    }
  });
})();
