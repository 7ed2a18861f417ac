data.timelines.forEach(drawTimeline);
if (document.getElementById("explorer")) {
  const browser = new Browser();
  if (data.walks.length > 0) new Stepper(browser);
}
