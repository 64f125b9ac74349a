// The import form: upload progress, and a chosen folder sent as one tar file, so that its paths survive.
(() => {
  const form = document.getElementById("import-form");
  const folder = document.getElementById("id_folder");
  const progress = document.getElementById("upload-progress");
  const BLOCK = 512;
  const encode = (text) => new TextEncoder().encode(text);

  function header(name, size, type) {
    const block = new Uint8Array(BLOCK);
    const octal = (value, width) => encode(value.toString(8).padStart(width, "0"));
    block.set(encode(name).subarray(0, 100));
    block.set(octal(0o644, 7), 100);
    block.set(octal(size, 11), 124);
    block.set(encode(" ".repeat(8) + type), 148); // the checksum counts its own field as spaces
    block.set(encode("ustar  "), 257);
    block.set(octal(block.reduce((sum, byte) => sum + byte, 0), 7), 148);
    return block;
  }

  function entry(name, content, type) {
    const size = content.size ?? content.length;
    return [header(name, size, type), content, new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK)];
  }

  function tar(files) {
    // An "L" entry carries the next one's name, however long it is.
    const parts = files.flatMap((file) => [
      ...entry("././@LongLink", encode(`${file.webkitRelativePath}\0`), "L"),
      ...entry(file.name, file, "0"),
    ]);
    return new File([...parts, new Uint8Array(2 * BLOCK)], `${files[0].webkitRelativePath.split("/")[0]}.tar`);
  }

  folder.closest(".field").hidden = false;
  form.addEventListener("htmx:configRequest", ({ detail }) => {
    const files = [...folder.files].sort((a, b) => (a.webkitRelativePath < b.webkitRelativePath ? -1 : 1));
    if (files.length) detail.formData.append("file", tar(files));
  });
  form.addEventListener("htmx:xhr:progress", ({ detail: { loaded, total } }) => {
    if (total) progress.textContent = `Uploading, ${Math.floor((100 * loaded) / total)}%`;
  });
  form.addEventListener("htmx:afterRequest", () => (progress.textContent = ""));
})();
