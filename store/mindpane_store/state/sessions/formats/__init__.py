"""The formats that mindpane writes as well as reads."""
