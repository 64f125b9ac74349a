// The tabs of a new scenario lead back to where each was left, so that switching loses nothing.
(() => {
  const tabs = document.querySelector("[data-ways]");
  if (!tabs) return;
  const keyOf = (link) => `way:${document.body.dataset.user}:${tabs.dataset.ways}:${link.pathname}`;
  const current = tabs.querySelector("[aria-current]");

  addEventListener("pagehide", () => sessionStorage.setItem(keyOf(current), location.href));
  current.addEventListener("click", (event) => event.preventDefault());
  for (const link of tabs.querySelectorAll("a:not([aria-current])")) {
    const left = sessionStorage.getItem(keyOf(link));
    if (!left) continue;
    const url = new URL(left);
    url.searchParams.set("snapshot", new URL(link.href).searchParams.get("snapshot"));
    link.href = url;
  }
})();
