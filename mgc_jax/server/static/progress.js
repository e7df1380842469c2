// Polls a running job, and adds its rows to the list as they are scored.
(async () => {
  const POLL_INTERVAL_MS = 300;
  const panel = document.getElementById("job-progress");
  if (!panel) return;
  const bar = document.getElementById("job-bar");
  const list = document.getElementById("list");

  document.getElementById("cancel-job").addEventListener("click", () => {
    fetch(panel.dataset.cancelUrl, { method: "POST" }).catch(() => {}); // polling reports failures
  });

  async function fetchProgress() {
    try {
      const response = await fetch(`${panel.dataset.url}?after=${bar.value}`);
      if (response.status === 401 || response.status === 404) return { is_gone: true };
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }

  // The server's templates have escaped the rows and the notes.
  function showProgress(progress) {
    bar.value = progress.finished_count;
    const counter = document.getElementById("finished-count");
    if (counter.textContent !== `${bar.value}`) counter.textContent = bar.value;
    if (progress.rows?.trim()) {
      list.tBodies[0].insertAdjacentHTML("beforeend", progress.rows);
      list.dispatchEvent(new Event("rowsadded"));
    }
  }

  function showCompletion(progress) {
    const status = document.getElementById("job-status");
    if (bar.value < bar.max) status.prepend("Cancelled. ");
    if (panel.contains(document.activeElement)) status.focus();
    document.getElementById("job-notes").innerHTML = progress.notes;
    document.getElementById("job-actions").hidden = false;
    panel.remove();
  }

  for (;;) {
    const progress = await fetchProgress();
    bar.labels[0].textContent = progress ? "Scoring…" : "The server does not answer. Retrying…";
    if (progress?.is_gone) return location.reload();
    if (progress) showProgress(progress);
    if (progress && !progress.is_running) {
      // A calibration's review, and the result of a single document, are other pages.
      return list && bar.max > 1 ? showCompletion(progress) : location.reload();
    }
    await new Promise(resolve => setTimeout(resolve, POLL_INTERVAL_MS));
  }
})();
