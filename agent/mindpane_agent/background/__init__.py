"""The one loop behind the app, `mindpane daemon` and `mindpane tick`."""
