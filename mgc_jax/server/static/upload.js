// Collects chosen and dropped files, and sends the form with its progress.
(() => {
  const getElement = id => document.getElementById(id);
  const form = getElement("upload-form");
  const submitButton = form.querySelector("[type=submit]");
  const progressBar = form.querySelector("progress");
  const MEGABYTE = 2 ** 20;
  const MAX_LISTED_NAMES = 3;
  let selection = []; // of { path, file }
  let request = null;

  const showError = message => { getElement("form-error").textContent = message; };

  function setSelection(items) {
    selection = items;
    const names = [...new Set(items.map(item => item.path.split("/")[0]))];
    const count = items.length === 1 ? "1 file" : `${items.length.toLocaleString("en")} files`;
    const more = names.length > MAX_LISTED_NAMES ? ", …" : "";
    getElement("selection").textContent =
      items.length ? `${count}: ${names.slice(0, MAX_LISTED_NAMES).join(", ")}${more}` : "";
    getElement("clear-files").hidden = !items.length;
    showError("");
  }

  // Two students' files can have the same name, so only an identical file is a repeat.
  function addFiles(items) {
    const getKey = ({ path, file }) => `${path}/${file.size}/${file.lastModified}`;
    const existingKeys = new Set(selection.map(getKey));
    const added = items.filter(item => !existingKeys.has(getKey(item)));
    added.sort((a, b) => a.path.localeCompare(b.path, undefined, { numeric: true }));
    setSelection([...selection, ...added]);
  }

  async function readEntry(entry) {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return [{ path: entry.fullPath.slice(1), file }];
    }
    const reader = entry.createReader();
    const items = [];
    for (;;) { // a reader returns at most 100 entries at a time
      const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!children.length) return items;
      for (const child of children) items.push(...await readEntry(child));
    }
  }

  function readDroppedItem(item) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry ? readEntry(entry) : [{ path: file.name, file }];
  }

  function findProblem() {
    const { maxFiles, maxBytes } = form.dataset;
    if (!selection.length && !form.elements.text?.value.trim()) {
      return form.elements.text ? "Add a file, or paste a text." : "Add files of past work.";
    }
    if (selection.length > maxFiles) {
      return `The limit is ${Number(maxFiles).toLocaleString("en")} files at a time. Choose fewer.`;
    }
    const byteCount = selection.reduce((total, item) => total + item.file.size, 0);
    return byteCount > maxBytes ? `The limit is ${maxBytes / MEGABYTE} MB at a time.` : "";
  }

  function setBusy(isBusy) {
    const hadFocus = [submitButton, getElement("cancel-upload")].includes(document.activeElement);
    submitButton.hidden = isBusy;
    getElement("upload-progress").hidden = !isBusy;
    if (hadFocus) (isBusy ? getElement("upload-progress") : submitButton).focus();
    if (!isBusy) request = null;
  }

  // fetch() does not report the progress of an upload.
  function sendForm() {
    const body = new FormData(form);
    for (const { path, file } of selection) body.append("files", file, path);
    request = new XMLHttpRequest();
    request.open("POST", form.action);
    request.responseType = "json";
    request.upload.onprogress = event => {
      getElement("upload-status").textContent = "Uploading…";
      progressBar.value = event.loaded / event.total;
    };
    request.upload.onload = () => {
      getElement("upload-status").textContent = "Reading…";
      progressBar.removeAttribute("value");
    };
    request.onload = () => {
      if (request.status === 201) location.assign(request.response.url);
      else if (request.status === 401) showError("You were signed out. Reload the page.");
      else showError(request.response?.detail ?? `The server answered ${request.status}.`);
    };
    request.onerror = () => showError(
      "The upload failed. Check that the server is running, and that no file has changed since " +
      "you chose it.",
    );
    request.onloadend = () => setBusy(false);
    setBusy(true);
    request.send(body);
  }

  for (const input of [getElement("files"), getElement("directory")]) {
    input.addEventListener("change", () => {
      addFiles([...input.files].map(file => ({ path: file.webkitRelativePath || file.name, file })));
      input.value = "";
    });
  }
  getElement("clear-files").addEventListener("click", () => {
    setSelection([]);
    getElement("files").focus();
  });
  getElement("cancel-upload").addEventListener("click", () => request?.abort());

  // The whole page takes a drop, since a browser would otherwise leave it to show the file.
  const isFileDrag = event =>
    event.dataTransfer.types.includes("Files") && event.target.id !== "prompt-files";
  const highlight = isActive => getElement("drop-zone").classList.toggle("active", isActive);
  document.addEventListener("dragover", event => {
    if (!isFileDrag(event)) return;
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", async event => {
    highlight(false);
    if (!isFileDrag(event)) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter(item => item.kind === "file");
    try {
      addFiles((await Promise.all(items.map(readDroppedItem))).flat());
    } catch {
      showError("The browser could not open what you dropped. Use “Choose files” instead.");
    }
  });

  form.addEventListener("submit", event => {
    event.preventDefault();
    const problem = findProblem();
    showError(problem);
    if (!problem && !request) sendForm();
  });
})();
