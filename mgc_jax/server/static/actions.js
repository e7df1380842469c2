// Small actions that several pages have.
for (const form of document.querySelectorAll("form[data-confirm]")) {
  form.addEventListener("submit", event => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  });
}

document.getElementById("print")?.addEventListener("click", () => print());

// Going back in the history keeps the list's order, filter and scroll position.
document.getElementById("back-to-list")?.addEventListener("click", event => {
  if (document.referrer === event.currentTarget.href && history.length > 1) {
    event.preventDefault();
    history.back();
  }
});

const calibrationSelect = document.getElementById("calibration");
if (calibrationSelect) {
  const showCalibration = () => {
    const description = calibrationSelect.selectedOptions[0]?.dataset.description ?? "";
    document.getElementById("calibration-help").textContent = description;
    localStorage.setItem("calibration", calibrationSelect.value);
  };
  const requestedId = new URLSearchParams(location.search).get("calibration");
  const id = requestedId ?? localStorage.getItem("calibration");
  if ([...calibrationSelect.options].some(option => option.value === id)) {
    calibrationSelect.value = id;
  }
  history.replaceState(null, "", location.pathname);
  calibrationSelect.addEventListener("change", showCalibration);
  showCalibration();
}
