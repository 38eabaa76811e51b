"""Made-up data for `mindpane demo`."""
