// Turns each .editor's textarea into Ace, and marks what the server finds wrong as the user types.
// The textarea stays the form's field. To change the text from a script, set its value and send it "input".
(() => {
  ace.config.set("useStrictCSP", true);

  const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });

  function start(root) {
    if (root.querySelector(".ace_editor")) return;
    const area = root.querySelector("textarea");
    const status = root.querySelector("[data-status]");
    const list = root.querySelector(".editor-problems");
    const host = document.createElement("div");
    area.after(host);
    area.hidden = true;

    const editor = ace.edit(host, {
      useWorker: false,
      value: area.value,
      tabSize: 2,
      useSoftTabs: true,
      showPrintMargin: false,
      highlightActiveLine: false,
      highlightGutterLine: false,
      showFoldWidgets: false,
      displayIndentGuides: false,
      readOnly: area.readOnly,
      placeholder: area.placeholder,
      textInputAriaLabel: area.getAttribute("aria-label"),
    });
    editor.session.setMode("ace/mode/yaml");
    editor.renderer.setScrollMargin(8, 8);
    editor.textInput.getElement().setAttribute("aria-label", area.getAttribute("aria-label"));
    // Tab indents, so Escape is the keyboard's way out.
    editor.commands.addCommand({ name: "leave", bindKey: "Esc", readOnly: true, exec: () => status.focus() });
    editor.commands.addCommand({
      name: "submit",
      bindKey: { win: "Ctrl-Enter", mac: "Command-Enter" },
      exec: () => [...(area.form?.elements ?? [])].find((field) => field.matches(".btn.primary"))?.click(),
    });

    let markers = [];
    function show({ summary, problems }) {
      const placed = problems.filter((problem) => problem.line);
      markers.forEach((marker) => editor.session.removeMarker(marker));
      markers = placed.map(({ line, severity }) =>
        editor.session.addMarker(new ace.Range(line - 1, 0, line - 1, 1), `line-${severity}`, "fullLine"),
      );
      editor.session.setAnnotations(placed.map((p) => ({ row: p.line - 1, type: p.severity, text: p.message })));
      status.textContent = summary;
      list.replaceChildren(...problems.map(problemRow));
    }

    function problemRow({ line, severity, message }) {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      const badge = element("span", `badge ${severity === "error" ? "bad" : "warn"}`, line ? `${severity}, line ${line}` : severity);
      button.append(badge, element("span", "", message));
      button.addEventListener("click", () => {
        if (line) editor.gotoLine(line, 0);
        editor.focus();
      });
      const row = document.createElement("li");
      row.append(button);
      return row;
    }

    let timer;
    let latest = 0;
    async function check() {
      if (!root.dataset.check) return;
      const turn = ++latest;
      const body = new FormData(area.form ?? undefined);
      body.set("draft", area.value);
      let result;
      try {
        const headers = { "X-CSRFToken": document.body.dataset.csrf };
        result = await (await fetch(root.dataset.check, { method: "POST", body, headers })).json();
      } catch {
        // Reported below, like any reply that is not a list of problems.
      }
      const failed = { summary: "Not checked: the server cannot be reached, or your session has ended.", problems: [] };
      if (turn === latest) show(result?.problems ? result : failed);
    }

    function changed() {
      if (area.value !== editor.getValue()) editor.setValue(area.value, -1);
      clearTimeout(timer);
      timer = setTimeout(check, 350);
    }

    // Ace reports one edit as several steps; copy the text once they are all done.
    editor.on("change", () =>
      queueMicrotask(() => {
        if (area.value === editor.getValue()) return;
        area.value = editor.getValue();
        area.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    );
    area.addEventListener("input", changed);
    area.addEventListener("restored", changed);
    area.form?.addEventListener("change", ({ target }) => target.matches("select") && changed());
    check();
  }

  const startAll = () => document.querySelectorAll(".editor").forEach(start);
  document.addEventListener("htmx:afterSettle", startAll);
  startAll();
})();
