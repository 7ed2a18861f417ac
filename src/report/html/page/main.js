data.timelines.forEach(drawTimeline);
if (data.states.length > 0) {
  const browser = new Browser();
  if (data.walks.length > 0) new Stepper(browser);
}
