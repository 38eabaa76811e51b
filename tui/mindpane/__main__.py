from mindpane.cli import main

main()
