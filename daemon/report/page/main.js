// Starts the page, on the data that it holds or else on that of `campaign web`. This script comes last.

listenToControls();
startFrame(isReportFile() ? fileSource() : liveSource());
